#pragma once

namespace ferrule::detail {

/// AddressSanitizer sees only where malloc's blocks end and when they are freed. Under it, every
/// buffer and tensor is therefore one such block, of its exact size.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kAddressSanitizer = true;
#else
inline constexpr bool kAddressSanitizer = false;
#endif

}  // namespace ferrule::detail
