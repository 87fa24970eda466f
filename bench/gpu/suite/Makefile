# Checks and times Floe's CUDA examples, and writes results.txt and results.json.
#
#   make -j16 run [ONLY="sgemm sweep2d"] [ARCH=sm_90] [TINY=1] [EMULATOR=folder]

ARCH ?= native
NVCC ?= nvcc
CFLAGS ?= -O2
NVCCFLAGS ?= -O2

include problems.mk

build := build/$(if $(EMULATOR),emulator,$(ARCH))

# ONLY names problems, examples or variants.
all_names := $(PROBLEMS) $(foreach problem,$(PROBLEMS),$(subst /, ,$($(problem).variants)))
$(foreach name,$(filter-out $(all_names),$(ONLY)),$(error ONLY: nothing is called $(name)))
variants = $(strip $(foreach variant,$($(1).variants),$(if $(filter $(or $(ONLY),%),$(1) $(subst /, ,$(variant))),$(variant))))
peers = $(if $(EMULATOR),,$($(1).peers))
problems := $(foreach problem,$(PROBLEMS),$(if $(call variants,$(problem))$(filter copy,$(problem)),$(problem)))
cases := $(foreach problem,$(problems),$(addprefix $(build)/results/$(problem)/,$($(problem).$(if $(TINY),tiny,cases))))
references := $(foreach problem,$(problems),$(build)/$($(problem).reference).so)
versions := $(foreach problem,$(problems),$(addprefix $(build)/,$(call variants,$(problem))))

.PHONY: all run clean $(cases)
MAKEFLAGS += --no-builtin-rules

all: $(build)/measure $(build)/report $(references)

run: $(cases)
	@$(build)/report results.txt results.json $(cases)

clean:
	$(RM) -r build results.txt results.json

# The cases prepare their data side by side, and take turns on the device.
$(cases): $(build)/results/%: all
	@mkdir -p $(@D)
	-@$(build)/measure $(build) $(*D) $(subst @, ,$(*F)) $($(*D).measure) $($(*D).reference) \
	  $(addprefix peers/,$(call peers,$(*D))) $(call variants,$(*D)) >$@

# `ls` leaves out the emulated variants that did not build.
$(build)/measure $(build)/report: %: %.o
	$(CXX) -rdynamic $$(ls $^) -o $@ -ldl $(LDLIBS)

# The sources of a program are compiled as one, as most of the time goes into the standard headers.
$(build)/measure.o: data.cpp matrices.cpp
$(build)/measure.o $(build)/report.o: $(build)/%.o: %.cpp row.cpp $(wildcard *.h)
	@mkdir -p $(@D)
	$(CXX) -std=c++20 $(if $(EMULATOR),-O0,-O2) $(addprefix -include ,$(filter-out $< %.h,$^)) -c $< -o $@

compile_call = $(CC) $(CFLAGS) -fPIC -iquote . -DSOURCE='"$(basename $(@F)).c"' $(dir $<)call.c
host_half = $(basename $@).host.o
compile_host_half = mkdir -p $(@D) && $(RM) $@ && $(compile_call) -DFLOE_TRACE -fopenmp -c -o $(host_half)

$(build)/%/reference.so: %/reference.c %/call.c call.h
	@mkdir -p $(@D)
	$(compile_call) -shared -Wl,-Bsymbolic -o $@ -lm

# A version that does not build is a failure in the table, and stops nothing else.
include $(if $(EMULATOR),emulator.mk,device.mk)
$(versions:$(build)/%=%.c) $(versions:$(build)/%=%.cu):
