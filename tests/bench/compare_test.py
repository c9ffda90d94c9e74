"""The arithmetic and the refusals of bench/compare, on figures that are made up."""

import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench/compare"))
import page
import results
import targets
from measure_language import bytes_per_token
from peers import check_extensions
from process import ROOT, BenchError
from results import AVX2, WIDEST, Results, Row, Section


def linear_section(*peer_costs: float, target: str = "AVX2") -> Section:
    rows = {
        f"linear/f32/{index}": Row([1.0], {"linear": [cost]}, flops=1e9)
        for index, cost in enumerate(peer_costs)
    }
    return Section(rows, target=target, simd="AVX2", flops_per_second=4e9)


class Ratios(unittest.TestCase):
    def test_the_peer_gets_its_best_complete_setting(self) -> None:
        row = Row([1, 2, 9], {"slow": [1, 8, 8], "fast": [5, 6, 7], "dropped": [0.1]})
        self.assertEqual((row.best_setting, row.ratio), ("fast", 3))

    def test_linear_needs_its_mean_and_its_worst_case(self) -> None:
        self.assertAlmostEqual(targets.linear(linear_section(0.5, 8)).ratio, 2)
        self.assertFalse(targets.linear(linear_section(0.5, 8)).is_met)
        self.assertFalse(targets.linear(linear_section(0.9, 1)).is_met)
        self.assertTrue(targets.linear(linear_section(0.9, 2)).is_met)

    def test_bandwidth_can_meet_the_target_for_decoding(self) -> None:
        for bandwidth, is_met in ((100, True), (110, False)):
            row = Row([0.5], {"any": [0.5]}, bytes=41)
            section = Section({"decode": row}, read_bytes_per_second=bandwidth)
            self.assertEqual(targets.decode("model", section).is_met, is_met)

    def test_speed_does_not_excuse_lost_accuracy(self) -> None:
        for accuracy, is_met in ((0.79, True), (0.78, False)):
            row = Row([1], {"any": [9]}, accuracies=[accuracy], peer_accuracies=[0.8])
            self.assertEqual(targets.tinyfoa(Section({"tinyfoa": row})).is_met, is_met)

    def test_only_a_tied_embedding_is_read(self) -> None:
        tied = {"token_embd.weight": 100, "blk.0.attn_q.weight": 10}
        self.assertEqual(bytes_per_token(tied), 110)
        self.assertEqual(bytes_per_token(tied | {"output.weight": 1}), 11)


class LlamaBuilds(unittest.TestCase):
    def test_a_build_must_use_the_cpus_extensions(self) -> None:
        avx2, flags = "CPU : SSE3 = 1 | AVX = 1 | AVX2 = 1 | ", {"avx", "avx2", "avx512f"}
        self.assertEqual(check_extensions(avx2, flags, avx2_only=True), ["AVX", "AVX2"])
        with self.assertRaisesRegex(BenchError, "without AVX512,"):
            check_extensions(avx2, flags, avx2_only=False)
        with self.assertRaisesRegex(BenchError, "without AVX, AVX2,"):
            check_extensions("CPU : SSE3 = 1 | ", flags, avx2_only=True)
        with self.assertRaisesRegex(BenchError, "but uses AVX512"):
            check_extensions(avx2 + "AVX512 = 1 | ", flags, avx2_only=True)


class Pages(unittest.TestCase):
    def test_only_the_marked_part_changes(self) -> None:
        saved = Results("an abacus", {WIDEST: {"linear": linear_section(3)}})
        original = (ROOT / "docs/performance.md").read_text(encoding="utf-8")
        written = page.with_results(original, saved)
        self.assertEqual(written.split(page.BEGIN)[0], original.split(page.BEGIN)[0])
        self.assertEqual(written.split(page.END)[1], original.split(page.END)[1])
        self.assertEqual(page.with_results(written, saved), written)
        for part in ("On an abacus", "**3.00x**", "25% of peak", "AVX2 is this CPU's widest"):
            self.assertIn(part, written)
        with self.assertRaisesRegex(BenchError, "needs the line"):
            page.with_results(page.BEGIN, saved)

    def test_a_wider_cpu_has_a_second_table(self) -> None:
        saved = Results("an abacus", {WIDEST: {"linear": linear_section(3, target="AVX3")}})
        self.assertIn("not measured", page.with_results(page.BEGIN + page.END, saved))
        saved.variants[AVX2] = {"linear": linear_section(2)}
        written = page.with_results(page.BEGIN + page.END, saved)
        self.assertIn("**2.00x**", written.split("### Limited to AVX2")[1])

    def test_saved_results_serve_the_same_hardware_alone(self) -> None:
        saved = Results("an abacus", {WIDEST: {"linear": linear_section(3)}})
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "results.json"
            saved.save(path)
            self.assertEqual(results.load(path, "an abacus"), saved)
            self.assertEqual(results.load(path, "a slide rule").variants, {})
            path.write_text("[]")
            with self.assertRaisesRegex(BenchError, "delete it"):
                results.load(path, "an abacus")


if __name__ == "__main__":
    unittest.main()
