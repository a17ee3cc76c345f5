#include "base/io/console.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <thread>

namespace wheelyard::console {

TEST(Progress, DrawsABarOnATerminalOnceTheWorkHasTakenAWhile) {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(screen >= 0 && grantpt(screen) == 0 && unlockpt(screen) == 0);
  const int terminal = open(ptsname(screen), O_WRONLY | O_NOCTTY);
  const int saved = dup(STDERR_FILENO);
  setenv("TERM", "xterm", 1);
  dup2(terminal, STDERR_FILENO);
  {
    Progress bar("reading a.whl", 2'000'000);
    std::this_thread::sleep_for(std::chrono::milliseconds(310));
    bar.advance(1'000'000);
  }
  dup2(saved, STDERR_FILENO);
  close(saved);
  close(terminal);

  std::string shown;
  std::array<char, 256> piece{};
  for (ssize_t count = 0; (count = read(screen, piece.data(), piece.size())) > 0;) shown.append(piece.data(), count);
  close(screen);
  EXPECT_EQ(shown, "[============            ]  50% of 2.0 MB  reading a.whl\r\n\x1b[1F\x1b[J");
}

}  // namespace wheelyard::console
