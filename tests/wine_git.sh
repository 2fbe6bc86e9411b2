#!/usr/bin/env bash
# Builds git.exe from Debian 12's source, for tests/wine.sh, in the folder that is named.
# It reads local repositories only. It needs dpkg-dev, gcc-mingw-w64-x86-64 and libz-mingw-w64-dev.
set -euo pipefail
mkdir -p "$1/build/lists/partial"
cd "$1/build"

# A private copy of apt's state, so that the system's is left alone.
sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources > source.sources
options=(-qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD"
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
apt-get "${options[@]}" update
apt-get "${options[@]}" source git > /dev/null
cd git-*/

# Windows' headers have lower-case names here.
sed -i -E 's/^#include <.*>/\L&/' wrapper.c compat/win32/*.c
# Looking for Git Bash's terminal crashes under Wine.
sed -i 's/-DDETECT_MSYS_TTY//' config.mak.uname
# `git clone` would start its other half through sh.exe, which Git for Windows brings along.
without_sh='conn->use_shell = 0; strvec_pushl(\&conn->args, "git", "upload-pack", path, NULL);'
sed -i "s/strvec_push(&conn->args, cmd.buf);/$without_sh/" connect.c

tools=x86_64-w64-mingw32
make --silent --jobs "$(nproc)" git.exe uname_S=MINGW uname_R=3 MSYSTEM=MINGW64 \
    CC=$tools-gcc AR=$tools-ar RC="$tools-windres -O coff" CFLAGS='-O0 -w' LDFLAGS=-static \
    NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 NO_OPENSSL=1 USE_LIBPCRE= USE_GETTEXT_SCHEME=
install -D git.exe ../../bin/git.exe
mkdir -p ../../share/git-core/templates
cd ../..
rm -r build
