// Loads the library that the first argument names, as Triton does, and prints what depends on its version.
#include <dlfcn.h>
#include <stdio.h>

static int (*get_proc_address)(const char *, void **, int, unsigned long, int *);

static void *find_function(const char *name) {
  void *function;
  return get_proc_address(name, &function, 600, 0, NULL) == 0 ? function : NULL;
}

int main(int argument_count, char **arguments) {
  void *library = dlopen(arguments[1], RTLD_NOW);
  get_proc_address = dlsym(library, "hipGetProcAddress");
  if (find_function("hipGetDeviceProperties") != dlsym(library, "hipGetDevicePropertiesR0600"))
    return 9;
  int (*get_version)(int *) = find_function("hipRuntimeGetVersion");
  int (*allocate)(void **, size_t) = find_function("hipMalloc");
  int (*get_attributes)(int *, void *) = find_function("hipPointerGetAttributes");
  int (*set_device)(int) = find_function("hipSetDevice");
  int (*get_last_error)(void) = find_function("hipGetLastError");

  int version, device[8], host[8];
  void *pointer;
  if (get_version(&version) || allocate(&pointer, 4) || get_attributes(device, pointer)) return 9;
  int host_query = get_attributes(host, &version);
  set_device(1);
  set_device(0);
  printf("major=%d device_type=%d host_query=%d last_error=%d\npassed\n", version / 10000000,
         device[0], host_query, get_last_error());
}
