"""Runs exported models on an emulated Cortex-M4, and checks the memory that `export` prints.

Usage: cortex_m4.py FERRULE
"""

import gzip
import sys
import tempfile
from pathlib import Path

from subjects import STRICT_C, Subjects, run

HERE = Path(__file__).parent
FASHION = Path("/usr/share/datasets/fashion-mnist")
CC = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]

MAIN = r"""
#include <string.h>
#include "model.h"

extern const float samples[], samples_end[];
extern const volatile unsigned stack_floor[];
void print(const char* text);
const volatile unsigned* stack_pointer(void);

static float sample[model_SAMPLE_SIZE], scores[model_CLASS_COUNT];

static void print_number(unsigned number) {
  static char text[] = "00000\n";
  for (int digit = 4; digit >= 0; --digit, number /= 10) text[digit] = (char)('0' + number % 10);
  print(text);
}

int main(void) {
  for (const float* next = samples; next != samples_end; next += model_SAMPLE_SIZE) {
    memcpy(sample, next, sizeof sample);
    print_number((unsigned)model_predict(sample, scores));
  }
  const volatile unsigned* deepest = stack_floor;
  while (*deepest == 0x5a5a5a5a) ++deepest;
  print_number(4 * (unsigned)(stack_pointer() - deepest));
  print_number(4 * (unsigned)(deepest - stack_floor));
  return 0;
}
"""


def sizes(path):
    """Flash, and static RAM."""
    text, data, bss = map(int, run("arm-none-eabi-size", path).stdout.splitlines()[1].split()[:3])
    return text + data, data + bss


def check(name, subjects, subject):
    folder = subjects.folder
    printed = subjects.export(subject.model, "model.c")
    (folder / "main.c").write_text(MAIN)
    (folder / "samples.bin").write_bytes(subject.sample_bytes())
    model, program = folder / "model.o", folder / "main.elf"
    run(*CC, *STRICT_C, "-Os", "-c", folder / "model.c", "-o", model)
    link = ["-nostartfiles", "--specs=nano.specs", "-T", HERE / "board.ld", f"-Wa,-I{folder}"]
    run(*CC, "-Os", *link, HERE / "board.s", folder / "main.c", model, "-lm", "-o", program)
    board = ["-M", "mps2-an386", "-display", "none", "-semihosting", "-kernel", program]
    *classes, stack, unused = map(
        int, run("timeout", 900, "qemu-system-arm", *board).stderr.split()
    )

    flash, static = sizes(model)
    agreement = subject.agreement(classes)
    print(
        f"{name}: {agreement:.1%} of {len(classes)} agree; flash {flash} (printed "
        f"{printed['flash_bytes']}), RAM {static} + {stack} of stack (printed "
        f"{printed['ram_bytes']}); the program uses {16000 - unused} bytes of RAM",
        flush=True,
    )
    assert agreement >= 0.995
    assert unused > 0
    assert flash <= printed["flash_bytes"] <= flash + 1024
    assert static == printed["ram_bytes"] - printed["stack_bytes"]
    assert stack <= printed["stack_bytes"]


def fashion(subjects, count, *flags):
    pixels = gzip.decompress((FASHION / "t10k-images-idx3-ubyte.gz").read_bytes())[16:]
    data = subjects.npy("fashion.npy", (count, 28, 28), pixels[: count * 784])
    samples = [list(pixels[at * 784 : (at + 1) * 784]) for at in range(count)]
    return subjects.ask(subjects.train(FASHION, "--limit", 1000, *flags), data, samples)


def main():
    with tempfile.TemporaryDirectory() as folder:
        subjects = Subjects(sys.argv[1], Path(folder))
        check("table", subjects, subjects.table())
        check("log", subjects, subjects.log())
        check("colour images", subjects, subjects.images())
        check("Fashion-MNIST, fc", subjects, fashion(subjects, 200))
        check(
            "Fashion-MNIST, lc",
            subjects,
            fashion(subjects, 200, "--arch", "lc", "--channels", "4,8"),
        )


if __name__ == "__main__":
    main()
