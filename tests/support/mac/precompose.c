// Preloaded into git, this does what git for macOS does itself: its arguments and readdir give composed names.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static void compose(char *name) {
  int error = errno;
  char *composed = (char *)utf8proc_NFC((void *)name);
  if (composed && strlen(composed) <= strlen(name)) strcpy(name, composed);
  free(composed);
  errno = error;
}

__attribute__((constructor)) static void compose_arguments(int count, char **arguments) {
  for (int i = 1; i < count; i++) compose(arguments[i]);
}

struct dirent64 *readdir64(DIR *folder) {
  struct dirent64 *(*next)(DIR *) = dlsym(RTLD_NEXT, "readdir64");
  struct dirent64 *entry = next(folder);
  if (entry) compose(entry->d_name);
  return entry;
}
