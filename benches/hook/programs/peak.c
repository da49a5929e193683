/* Runs a command and prints its peak memory in KiB on stderr. A child inherits its
   parent's peak, so the parent has to be this small. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  struct rusage usage;
  if (argc < 2) return 2;
  pid_t child = fork();
  if (child == 0) {
    execv(argv[1], argv + 1);
    _exit(127);
  }
  if (wait4(child, NULL, 0, &usage) < 0) return 1;
  fprintf(stderr, "%ld", usage.ru_maxrss);
  return 0;
}
