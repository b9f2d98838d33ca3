/* Enough of NVIDIA's driver for numba-cuda to compile, load and launch kernels on one sm_90 card.
 * A launch runs nothing. It is written to standard output, with the shared memory that it asks for.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS_PER_BLOCK = 1, WARP_SIZE = 10, MAJOR = 75, MINOR = 76 };
typedef struct { unsigned grid[3], block[3], shared; } Launch;

static __thread void *current;

static int succeed(void) { return 0; }
static int give_handle(void **out) { *out = malloc(1); return 0; }

int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device) { *device = 0; return 0; }
int cuCtxGetDevice(int *device) { *device = 0; return 0; }
int cuDeviceGetName(char *name) { strcpy(name, "mock"); return 0; }
int cuCtxGetCurrent(void **context) { *context = current; return 0; }
int cuCtxSetCurrent(void *context) { current = context; return 0; }
int cuCtxPushCurrent(void *context) { current = context; return 0; }
int cuCtxPopCurrent(void **context) { if (context) *context = current; current = 0; return 0; }

int cuDeviceGetAttribute(int *value, int attribute) {
  *value = attribute == MAJOR ? 9 : attribute == WARP_SIZE ? 32 : 1024 * (attribute == THREADS_PER_BLOCK);
  return 0;
}

int cuLaunchKernel(void *kernel, unsigned blocks, unsigned y, unsigned z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared) {
  printf("launch %u %u %u\n", blocks, threads, shared);
  return fflush(stdout);
}

int cuLaunchKernelEx(const Launch *launch, void *kernel) {
  return cuLaunchKernel(kernel, launch->grid[0], 1, 1, launch->block[0], 1, 1, launch->shared);
}

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long flags, int *status) {
  const char *makers = " cuDevicePrimaryCtxRetain cuLibraryLoadData cuLibraryGetKernel cuLibraryGetModule"
                       " cuKernelGetFunction cuModuleLoadDataEx cuModuleGetFunction ";
  char word[100];
  snprintf(word, sizeof word, " %s ", name);
  *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  if (!*function) *function = strstr(makers, word) ? (void *)give_handle : (void *)succeed;
  if (status) *status = 0;
  return 0;
}
