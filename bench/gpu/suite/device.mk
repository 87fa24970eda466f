# Each variant is a shared library, as all variants of an example define the same names.

toolkit := $(dir $(realpath $(shell command -v $(NVCC))))..
cuda_library = $(NVCC) -std=c++20 $(NVCCFLAGS) -arch=$(ARCH) -Xcompiler -fPIC -shared -o $@

all: $(build)/peers.so $(versions:=.so)

$(build)/peers.so: peers.cu timer.h call.h
	-mkdir -p $(@D) && $(RM) $@ && $(cuda_library) $< -Xlinker -rpath=$(toolkit)/lib64 -lcublas -lcusparse

$(versions:=.so): $(build)/%.so: %.cu %.c timer.h call.h
	-$(compile_host_half) && $(cuda_library) -include timer.h $< $(host_half) -Xlinker -Bsymbolic -lgomp
