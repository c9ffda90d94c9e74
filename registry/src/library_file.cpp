#include "registry/library_file.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include <map>
#include <string>

#include "base/file.hpp"
#include "base/refuse.hpp"

namespace ferrule::registry {
namespace {

namespace fs = std::filesystem;
using FileHeader = ElfW(Ehdr);
using SegmentHeader = ElfW(Phdr);
using SectionHeader = ElfW(Shdr);

class LibraryFile {
 public:
  LibraryFile(const fs::path& path, uint64_t size)
      : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), size_(size) {
    if (!file_.is_open()) throw InputError(last_error());
  }

  void require(uint64_t offset, uint64_t bytes) const {
    if (offset <= size_ && bytes <= size_ - offset) return;
    refuse("it is truncated: its headers describe more than its {} bytes; copy or build it again",
           size_);
  }

  template <class Header>
  Header read(uint64_t table_offset, uint64_t index = 0) {
    Header header{};
    require(table_offset, (index + 1) * sizeof header);
    read_into(std::span(&header, 1), table_offset + (index * sizeof header));
    return header;
  }

  std::string beginning() {
    constexpr uint64_t kLength = 64;
    std::string bytes(std::min(size_, kLength), '\0');
    read_into(std::span(bytes), 0);
    return bytes;
  }

 private:
  void read_into(auto destination, uint64_t offset) const {
    if (!file_.read(offset, std::as_writable_bytes(destination))) refuse("reading it failed");
  }

  File file_;
  uint64_t size_;
};

void check_format(std::string_view beginning) {
  if (beginning.starts_with(ELFMAG)) return;
  if (beginning.empty()) refuse("it is empty; copy or build it again");
  if (beginning.starts_with("version https://git-lfs")) {
    refuse("it is a Git LFS pointer; fetch the library with `git lfs pull`");
  }
  std::string kind;
  if (beginning.starts_with("MZ")) kind = "a Windows binary, ";
  if (beginning.starts_with("\xCF\xFA\xED\xFE")) kind = "a macOS binary, ";
  if (beginning.starts_with("!<arch>")) kind = "a static library, ";
  refuse("it is {}not an ELF shared library", kind);
}

// The header of the binary that holds this code says what this process can load.
const FileHeader& own_header() {
  static const char anchor = 0;
  Dl_info info{};
  if (dladdr(&anchor, &info) == 0) throw Error("a statically linked program cannot load plugins");
  return *static_cast<const FileHeader*>(info.dli_fbase);
}

std::string cpu_name(unsigned machine) {
  const std::map<unsigned, std::string> names{{EM_386, "x86"},      {EM_X86_64, "x86-64"},
                                              {EM_ARM, "ARM"},      {EM_AARCH64, "AArch64"},
                                              {EM_RISCV, "RISC-V"}, {EM_PPC64, "PowerPC64"}};
  return names.contains(machine) ? names.at(machine) : fmt::format("ELF machine {}", machine);
}

std::string word_size(const FileHeader& header) {
  return header.e_ident[EI_CLASS] == ELFCLASS32 ? "32-bit" : "64-bit";
}

std::string byte_order(const FileHeader& header) {
  return header.e_ident[EI_DATA] == ELFDATA2MSB ? "big-endian" : "little-endian";
}

void require_same(const std::string& theirs, const std::string& ours) {
  if (theirs == ours) return;
  refuse("it was built for another CPU ({}, but this program is {}); build it for this machine",
         theirs, ours);
}

[[noreturn]] void fail_damaged(const std::string& part) {
  refuse("its {} is damaged; copy or build it again", part);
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
  std::error_code error;
  const fs::file_status status = fs::status(library, error);
  if (status.type() == fs::file_type::not_found) refuse("it is a link to nothing");
  if (fs::is_directory(status)) refuse("it is a directory, not a shared library");
  if (error) throw InputError(error.message());
  if (!fs::is_regular_file(status)) refuse("it is not a regular file");
  LibraryFile file(library, fs::file_size(library, error));
  check_format(file.beginning());
  const auto header = file.read<FileHeader>(0);
  const FileHeader& own = own_header();
  require_same(word_size(header), word_size(own));
  require_same(byte_order(header), byte_order(own));
  require_same(cpu_name(header.e_machine), cpu_name(own.e_machine));
  if (header.e_type != ET_DYN) {
    refuse("it is an object file or a program, not a shared library; link with -shared");
  }
  check_extent(file, header);
}

}  // namespace ferrule::registry
