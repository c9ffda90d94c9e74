#include "registry/library_file.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <cstddef>
#include <fstream>
#include <string>

#include "ferrule/error.hpp"

namespace ferrule::registry {
namespace {

namespace fs = std::filesystem;
using FileHeader = ElfW(Ehdr);
using SegmentHeader = ElfW(Phdr);
using SectionHeader = ElfW(Shdr);

class LibraryFile {
 public:
  explicit LibraryFile(const fs::path& path) {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (status.type() == fs::file_type::not_found) throw InputError("it is a link to nothing");
    if (fs::is_directory(status)) throw InputError("it is a directory, not a shared library");
    if (error) throw InputError(error.message());
    if (!fs::is_regular_file(status)) throw InputError("it is not a regular file");
    stream_.open(path, std::ios::binary | std::ios::ate);
    if (!stream_) throw InputError(std::generic_category().message(errno));
    size_ = static_cast<uint64_t>(stream_.tellg());
  }

  void require(uint64_t offset, uint64_t bytes) const {
    if (offset <= size_ && bytes <= size_ - offset) return;
    throw InputError("it is truncated: its headers describe more than its " +
                     std::to_string(size_) + " bytes; copy or build it again");
  }

  template <class Header>
  Header read(uint64_t table_offset, uint64_t index = 0) {
    Header header{};
    require(table_offset, (index + 1) * sizeof header);
    read_into(reinterpret_cast<char*>(&header), table_offset + (index * sizeof header),
              sizeof header);
    return header;
  }

  std::string beginning() {
    constexpr uint64_t kLength = 64;
    std::string bytes(size_ < kLength ? size_ : kLength, '\0');
    read_into(bytes.data(), 0, bytes.size());
    return bytes;
  }

 private:
  void read_into(char* destination, uint64_t offset, size_t bytes) {
    stream_.seekg(static_cast<std::streamoff>(offset));
    if (!stream_.read(destination, static_cast<std::streamsize>(bytes))) {
      throw InputError("reading it failed");
    }
  }

  std::ifstream stream_;
  uint64_t size_ = 0;
};

void check_format(std::string_view beginning) {
  if (beginning.starts_with(ELFMAG)) return;
  if (beginning.empty()) throw InputError("it is empty; copy or build it again");
  if (beginning.starts_with("version https://git-lfs")) {
    throw InputError("it is a Git LFS pointer; fetch the library with `git lfs pull`");
  }
  std::string kind;
  if (beginning.starts_with("MZ")) kind = "a Windows binary, ";
  if (beginning.starts_with("\xCF\xFA\xED\xFE")) kind = "a macOS binary, ";
  if (beginning.starts_with("!<arch>")) kind = "a static library, ";
  throw InputError("it is " + kind + "not an ELF shared library");
}

// The header of the binary that holds this code says what this process can load.
const FileHeader& own_header() {
  static const char anchor = 0;
  Dl_info info{};
  if (dladdr(&anchor, &info) == 0) throw Error("a statically linked program cannot load plugins");
  return *static_cast<const FileHeader*>(info.dli_fbase);
}

std::string cpu_name(unsigned machine) {
  switch (machine) {
    case EM_386:
      return "x86";
    case EM_X86_64:
      return "x86-64";
    case EM_ARM:
      return "ARM";
    case EM_AARCH64:
      return "AArch64";
    case EM_RISCV:
      return "RISC-V";
    case EM_PPC64:
      return "PowerPC64";
    default:
      return "ELF machine " + std::to_string(machine);
  }
}

std::string word_size(const FileHeader& header) {
  return header.e_ident[EI_CLASS] == ELFCLASS32 ? "32-bit" : "64-bit";
}

std::string byte_order(const FileHeader& header) {
  return header.e_ident[EI_DATA] == ELFDATA2MSB ? "big-endian" : "little-endian";
}

void require_same(const std::string& theirs, const std::string& ours) {
  if (theirs == ours) return;
  throw InputError("it was built for another CPU (" + theirs + ", but this program is " + ours +
                   "); build it for this machine");
}

[[noreturn]] void fail_damaged(const std::string& part) {
  throw InputError("its " + part + " is damaged; copy or build it again");
}

void check_extent(LibraryFile& file, const FileHeader& header) {
  if (header.e_phentsize != sizeof(SegmentHeader)) fail_damaged("ELF header");
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = file.read<SegmentHeader>(header.e_phoff, index);
    if (segment.p_filesz != 0) file.require(segment.p_offset, segment.p_filesz);
  }
  // The section table is optional. It comes last, so it shows a copy that stopped early, even one
  // into a file that was already filled with zeros to its full size.
  if (header.e_shnum == 0) return;
  file.require(header.e_shoff, header.e_shnum * sizeof(SectionHeader));
  if (header.e_shstrndx != SHN_UNDEF && header.e_shstrndx < header.e_shnum &&
      file.read<SectionHeader>(header.e_shoff, header.e_shstrndx).sh_type != SHT_STRTAB) {
    fail_damaged("section table");
  }
}

}  // namespace

void check_library_file(const fs::path& library) {
  LibraryFile file(library);
  check_format(file.beginning());
  const auto header = file.read<FileHeader>(0);
  const FileHeader& own = own_header();
  require_same(word_size(header), word_size(own));
  require_same(byte_order(header), byte_order(own));
  require_same(cpu_name(header.e_machine), cpu_name(own.e_machine));
  if (header.e_type != ET_DYN) {
    throw InputError("it is an object file or a program, not a shared library; link with -shared");
  }
  check_extent(file, header);
}

}  // namespace ferrule::registry
