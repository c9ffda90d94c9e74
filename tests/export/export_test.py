"""Exported models, built by the host's compilers. Usage: export_test.py FERRULE CC CXX"""

import math
import sys
import tempfile
import unittest
from pathlib import Path

from subjects import STRICT, STRICT_C, Subjects, run

FERRULE, CC, CXX = sys.argv[1:4]

CLASSIFY = r"""
#include <stdio.h>
#include "model.h"

int main(int argc, char** argv) {
  float sample[model_SAMPLE_SIZE], scores[model_CLASS_COUNT] = {0};
  FILE* samples = fopen(argv[argc - 1], "rb");
  while (fread(sample, sizeof sample, 1, samples) == 1) {
    const int best = model_predict(sample, scores);
    if (best != model_predict(sample, NULL)) return 1;
    printf("%d", best);
    for (int k = 0; k < model_CLASS_COUNT; ++k) printf(" %f", (double)scores[k]);
    puts("");
  }
  return fclose(samples);
}
"""

LIST_NAMES = r"""
#include <cstdio>
#include "2nd try-é.h"
#include "odd.h"

static void show(const char* name) {
  for (; *name; ++name) std::printf("%02x", static_cast<unsigned char>(*name));
  std::puts("");
}

int main() {
  for (const char* name : odd_classes) show(name);
  for (const char* name : model_2nd_try___columns) show(name);
  const float sample[odd_SAMPLE_SIZE] = {};
  return odd_predict(sample, nullptr) - model_2nd_try___predict(sample, nullptr);
}
"""


class ExportTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.subjects = Subjects(FERRULE, self.folder)

    def classify(self, subject):
        self.subjects.export(subject.model, "model.c")
        main, program, samples = (self.folder / name for name in ("main.c", "main", "samples"))
        main.write_text(CLASSIFY)
        samples.write_bytes(subject.sample_bytes())
        run(CC, *STRICT_C, "-O1", main, self.folder / "model.c", "-lm", "-o", program)
        lines = [line.split() for line in run(program, samples).stdout.splitlines()]
        return [int(line[0]) for line in lines], [list(map(float, line[1:])) for line in lines]

    def check_agrees(self, subject):
        classes, scores = self.classify(subject)
        self.assertGreater(len(set(classes)), 1)
        self.assertGreaterEqual(subject.agreement(classes), 0.995)
        close = [
            math.dist(own, answer["scores"].values()) < 1e-3
            for own, answer in zip(scores, subject.answers, strict=True)
        ]
        self.assertGreater(sum(close), 0.97 * len(close))

    def test_a_table(self):
        subject = self.subjects.table()
        self.check_agrees(subject)
        subject.samples = [[0, plan, 0, 0, 0] for plan in (3, -1, 0.5, math.nan)]
        subject.samples += [[math.nan, 0, 0, 0, 0], [0, 0, 0, math.inf, 0]]
        self.assertEqual(self.classify(subject)[0], [-1] * 6)

    def test_a_log(self):
        self.check_agrees(self.subjects.log())

    def test_images(self):
        self.check_agrees(self.subjects.images())

    def test_models_of_the_first_release(self):
        for name in ("fc_freeze", "lc_slice"):
            self.check_agrees(self.subjects.first_release(name))

    def test_names_stay_text_and_two_models_link_into_cpp(self):
        odd = [
            "\x012",
            '"); exit(1); ("',
            "%s {} \\",
            "*/ x /*",
            "a\nb??/",
            "what???)",
            "ходьба\u202e",
        ]
        columns = [f"{name}!" for name in odd] + ["long" * 1100]
        rows = [[*columns, "label"]]
        for index in range(70):
            rows.append(
                [*((index * 7 + at) % 10 for at in range(7)), odd[index % 6], odd[index % 7]]
            )
        model = self.subjects.train(self.subjects.csv("odd.csv", rows), "--width", 8)
        objects = []
        for name in ("odd.c", "2nd try-é.c"):
            objects.append(self.folder / f"{len(objects)}.o")
            source = self.subjects.export(model, name)["source"]
            run(CC, *STRICT_C, "-c", source, "-o", objects[-1])
        needed = set(
            run("nm", "--undefined-only", "--format=just-symbols", objects[0]).stdout.split()
        )
        self.assertLessEqual(needed, {"expf", "__stack_chk_fail", "_GLOBAL_OFFSET_TABLE_"})
        main, program = self.folder / "main.cpp", self.folder / "main"
        main.write_text(LIST_NAMES, encoding="utf-8")
        run(CXX, "-std=c++11", *STRICT, main, *objects, "-o", program)
        names = [bytes.fromhex(line).decode() for line in run(program).stdout.split()]
        self.assertEqual(names, odd + columns)

    def test_only_exported_files_are_replaced(self):
        model = self.subjects.first_release("fc_freeze").model
        for _ in range(2):
            printed = self.subjects.call("export", model, "--out", self.folder / "m.c").stdout
        self.assertRegex(printed, r"flash: \d+ bytes.*\nRAM: +\d+ bytes")
        for name in ("app.c", "own.h"):
            (self.folder / name).write_text("int x;\n")
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for source, out, cause in [
            (model, "app.c", "not an exported model"),
            (model, "own.c", "own.h: it would replace"),
            (model, "m.cpp", "--out must be NAME.c"),
            (model, 'a"b.c', "C cannot include"),
            (self.folder / "app.c", "m.c", "app.c"),
        ]:
            refusal = self.subjects.call("export", source, "--out", self.folder / out, status=2)
            self.assertIn(cause, refusal.stderr)
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
