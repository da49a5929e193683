/* Runs a command, and prints its nanoseconds and its peak KiB on stderr. A large parent
   would add the cost of its own fork to the one, and its own peak to the other. */
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

static long long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv, char **environment) {
  struct rusage usage;
  pid_t child;
  int status;
  long long started = nanoseconds();
  if (argc < 2 || posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environment)) return 1;
  if (wait4(child, &status, 0, &usage) < 0) return 1;
  fprintf(stderr, "%lld %ld", nanoseconds() - started, usage.ru_maxrss);
  return status != 0;
}
