// Stands in for CUDA's header of asynchronous copies to shared memory.
#pragma once
#include <stddef.h>

void __pipeline_memcpy_async(void* to, const void* from, size_t bytes);
void __pipeline_commit();
/// The data of all but the last `prior` commits land here, and no sooner.
void __pipeline_wait_prior(size_t prior);
