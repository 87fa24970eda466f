// What passes between the program that measures and the libraries that it loads.
#pragma once
#include <stddef.h>

enum suite_element { suite_int, suite_float, suite_double };

typedef struct {
  const char* name;
  size_t bytes;
  enum suite_element element;
  int is_written;
  double low, high;  // Of its random values.
  void* data;
} suite_array;

enum { suite_most_arguments = 16 };

typedef struct {
  double scalars[suite_most_arguments];
  long entries;  // Of a sparse matrix.
  suite_array arrays[suite_most_arguments];
  int array_count;
} suite_call;

typedef struct {
  int is_timing;
  int offloads;  // How often the call gave work to the device.
  double seconds;
  char device[256];
} suite_clock;

extern suite_clock suite_device_clock;
