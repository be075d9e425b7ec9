// Forks, and calls while the process exits.
#pragma once
#include <sys/wait.h>
#include <unistd.h>
#include "streams.h"

struct LateUser {
  int *value = nullptr;
  ~LateUser() {
    if (!value) return;
    append_digit<<<1, 1>>>(value, 2);
    std::printf("%d\n", read_value(value));
    CHECK(hipFree(value));
  }
} late_user;

TEST(calls_at_exit) {
  late_user.value = allocate_value();
  std::atexit([] { append_digit<<<1, 1>>>(late_user.value, 1); });
}

TEST(exit_with_polling_kernel) { wait_for_flag<<<1, 1>>>(allocate_pinned_value(), nullptr); }

TEST(fork) {
  int *value = allocate_value(), flag = 1, status;
  // Starts a worker thread, which the child does not have.
  CHECK(hipLaunchHostFunc(nullptr, wait_on_host, &flag));
  append_digit<<<1, 1>>>(value, 1);
  CHECK(hipDeviceSynchronize());
  if (fork() == 0) {
    CHECK(hipLaunchHostFunc(nullptr, wait_on_host, &flag));
    append_digit<<<1, 1>>>(value, 2);
    std::exit(read_value(value));
  }
  wait(&status);
  EXPECT(WEXITSTATUS(status) == 12 && read_value(value) == 1);
}
