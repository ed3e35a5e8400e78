// apfs STORE MOUNT: a pass-through file system that, like APFS, ignores case and Unicode form in look-ups, and keeps
// names as they were given.
#define FUSE_USE_VERSION 31
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <utf8proc.h>

typedef struct fuse_file_info File;
static char *store;

static char *folded(const char *name) {
  utf8proc_uint8_t *result;
  int options = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD;
  return utf8proc_map((void *)name, 0, &result, options) < 0 ? strdup(name) : (char *)result;
}

static int exists(const char *path) { return !faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW); }

// Append to `path` the entry of that folder which answers to `name`, or else `name` itself.
static void descend(char *path, const char *name) {
  char *end = path + strlen(path);
  sprintf(end, "/%s", name);
  if (exists(path)) return;
  *end = 0;
  DIR *folder = opendir(path);
  *end = '/';
  if (!folder) return;
  char *wanted = folded(name);
  for (struct dirent *entry; (entry = readdir(folder));) {
    char *found = folded(entry->d_name);
    if (!strcmp(found, wanted)) strcpy(end + 1, entry->d_name);
    free(found);
  }
  free(wanted);
  closedir(folder);
}

static char *locate(const char *path, char *stored) {
  sprintf(stored, "%s%s", store, path);
  if (exists(stored)) return stored;
  strcpy(stored, store);
  char *names = strdupa(path);
  for (char *name = strtok(names, "/"); name; name = strtok(NULL, "/")) descend(stored, name);
  return stored;
}

#define STORED(path) locate(path, (char[2 * PATH_MAX]){0})
static int answer(long result) { return result < 0 ? -errno : result; }

static int on_getattr(const char *path, struct stat *status, File *file) {
  return answer(file && file->fh ? fstat(file->fh, status) : lstat(STORED(path), status));
}

static int on_readlink(const char *path, char *target, size_t size) {
  memset(target, 0, size);
  return readlink(STORED(path), target, size - 1) < 0 ? -errno : 0;
}

static int on_readdir(const char *path, void *list, fuse_fill_dir_t add, off_t, File *, enum fuse_readdir_flags) {
  DIR *folder = opendir(STORED(path));
  if (!folder) return -errno;
  for (struct dirent *entry; (entry = readdir(folder));)
    add(list, entry->d_name, &(struct stat){.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)}, 0, 0);
  return closedir(folder);
}

static int on_rename(const char *from, const char *to, unsigned flags) {
  if (flags) return -EINVAL;
  char *source = STORED(from), *target = STORED(to);
  if (!strcmp(source, target)) strcpy(strrchr(target, '/'), strrchr(to, '/')); // only the spelling changes
  return answer(rename(source, target));
}

static int on_create(const char *path, mode_t mode, File *file) {
  int descriptor = open(STORED(path), file->flags, mode);
  file->fh = descriptor;
  return descriptor < 0 ? -errno : 0;
}

static int on_truncate(const char *path, off_t size, File *file) {
  return answer(file ? ftruncate(file->fh, size) : truncate(STORED(path), size));
}

static int on_utimens(const char *path, const struct timespec times[2], File *) {
  return answer(utimensat(AT_FDCWD, STORED(path), times, AT_SYMLINK_NOFOLLOW));
}

static int on_read(const char *, char *data, size_t size, off_t at, File *file) {
  return answer(pread(file->fh, data, size, at));
}

static int on_write(const char *, const char *data, size_t size, off_t at, File *file) {
  return answer(pwrite(file->fh, data, size, at));
}

static int on_open(const char *path, File *file) { return on_create(path, 0, file); }
static int on_release(const char *, File *file) { return close(file->fh); }
static int on_access(const char *path, int mode) { return answer(access(STORED(path), mode)); }
static int on_mkdir(const char *path, mode_t mode) { return answer(mkdir(STORED(path), mode)); }
static int on_unlink(const char *path) { return answer(unlink(STORED(path))); }
static int on_rmdir(const char *path) { return answer(rmdir(STORED(path))); }
static int on_symlink(const char *target, const char *path) { return answer(symlink(target, STORED(path))); }
static int on_link(const char *from, const char *to) { return answer(link(STORED(from), STORED(to))); }
static int on_chmod(const char *path, mode_t mode, File *) { return answer(chmod(STORED(path), mode)); }
static int on_chown(const char *path, uid_t user, gid_t group, File *) {
  return answer(lchown(STORED(path), user, group));
}
static int on_statfs(const char *, struct statvfs *status) { return answer(statvfs(store, status)); }

// The kernel must remember nothing, as it does not know which names mean the same file.
static void *on_init(struct fuse_conn_info *, struct fuse_config *config) {
  config->use_ino = config->hard_remove = 1;
  config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
  return NULL;
}

#define ON(name) .name = on_##name
static const struct fuse_operations operations = {
    ON(init),    ON(getattr), ON(access), ON(readlink), ON(readdir), ON(mkdir),  ON(unlink),
    ON(rmdir),   ON(symlink), ON(rename), ON(link),     ON(chmod),   ON(chown),  ON(truncate),
    ON(utimens), ON(create),  ON(open),   ON(read),     ON(write),   ON(statfs), ON(release),
};

int main(int, char **arguments) {
  store = realpath(arguments[1], NULL);
  umask(0);
  char *options[] = {arguments[0], "-f", "-s", "-oauto_unmount", arguments[2]};
  return fuse_main(5, options, &operations, NULL);
}
