#!/usr/bin/env bash
# The unpacked packages train a network from another folder.
# shellcheck source=tests/sdk/common.sh
source "$(dirname "$0")/common.sh"

package() {
  flock "$BUILD_DIR/CMakeCache.txt" cpack --config "$BUILD_DIR/CPackConfig.cmake" -G "$1" -B packages
}

package TGZ
mkdir archive
tar -xzf packages/ferrule-*.tar.gz -C archive --strip-components=1
check_training "$WORK/archive"

command -v dpkg-shlibdeps >/dev/null || skip "the .tar.gz works, but a .deb needs dpkg-dev"
package DEB
depends=$(dpkg-deb --field packages/ferrule_*.deb Depends)
echo "Depends: $depends"
for library in libc6 libstdc++6 libhwy libtomlplusplus libfmt zlib1g libsndfile libsoxr; do
  contains "$depends" "$library"
done
lacks "$depends" blas
lacks "$depends" vulkan
lacks "$depends" ferrule
dpkg-deb --extract packages/ferrule_*.deb debian
lacks "$(debian/usr/bin/ferrule backends)" blas
check_training "$WORK/debian/usr"

if ((WITH_BLAS)); then
  depends=$(dpkg-deb --field packages/ferrule-blas_*.deb Depends)
  contains "$depends" libopenblas
  contains "$depends" "ferrule (="
  dpkg-deb --extract packages/ferrule-blas_*.deb debian
  check_training "$WORK/debian/usr" --backend blas,highway
fi

if ((WITH_VULKAN)); then
  contains "$(dpkg-deb --field packages/ferrule-vulkan_*.deb Depends)" libvulkan1
  lacks "$(debian/usr/bin/ferrule backends)" vulkan
  dpkg-deb --extract packages/ferrule-vulkan_*.deb debian
  contains "$(XDG_CACHE_HOME=$WORK/cache debian/usr/bin/ferrule backends)" vulkan
fi
