# EMULATOR is a folder that `floe emulator` wrote. The emulator finds shared and constant arrays only in the main
# program, so the variants are linked into that. Each keeps one global symbol: its entry, renamed to its path.

$(build)/measure: $(EMULATOR)/emulator.o $(versions:=.o)
$(build)/measure: LDLIBS += -lgomp
.PHONY: $(build)/measure

$(versions:=.o): $(build)/%.o: %.cu %.c timer.h call.h
	-$(compile_host_half) && \
	  $(CXX) @$(EMULATOR)/emulator.flags -fno-gnu-unique -I$(EMULATOR) -include timer.h -c $< -o $@.device && \
	  $(LD) -r --force-group-allocation $(host_half) $@.device -o $@ && \
	  objcopy --redefine-sym suite_run=$* --keep-global-symbol=$* $@
