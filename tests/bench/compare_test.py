"""The arithmetic and the refusals of bench/compare, on made-up figures and on those of the docs."""

import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench/compare"))
import chart
import headlines
import measure_onnx
import page
import results
from main import SECTIONS
from measure_language import bytes_per_token
from peers import check_extensions
from process import ROOT, BenchError
from publisher import DATA, PAGE, Publisher
from results import AVX2, TOKEN_RATE, WIDEST, Record, Results
from samples import Row, Section

DOCS = ROOT / "docs"


def linear_record(*peer_costs: float, target: str = "AVX2") -> Record:
    rows = {
        f"linear/f32/{index}": Row([1.0], {"linear": [cost]}, flops=1e9)
        for index, cost in enumerate(peer_costs)
    }
    return Section(rows, target=target, simd="AVX2", flops_per_second=4e9).record()


def summary(name: str, record: Record) -> str:
    return page.summary(Results("an abacus", {WIDEST: {name: record}}))


def contents(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


class Ratios(unittest.TestCase):
    def test_the_peer_gets_its_best_complete_setting(self) -> None:
        row = Row([1, 2, 9], {"slow": [1, 8, 8], "fast": [5, 6, 7], "dropped": [0.1]})
        case = Section({"any": row}).case("any")
        self.assertEqual((case.setting, case.ratio), ("fast", 3))
        self.assertEqual((case.ferrule, case.peer, case.spread), (2, 6, [0.7778, 5]))

    def test_a_group_shows_its_mean_and_its_worst_case(self) -> None:
        record = linear_record(0.5, 8)
        self.assertAlmostEqual(headlines.ratios({"linear": record})["f32 linear"], 2)
        self.assertIn("| **2.00x** | 2 cases, 0.50 to 8.00x |", summary("linear", record))

    def test_decoding_shows_its_rates_and_its_share_of_bandwidth(self) -> None:
        for bandwidth, share in ((100, "82%"), (110, "75%")):
            row = Row([0.5], {"any": [2]}, unit=TOKEN_RATE, bytes=41)
            record = Section({"decode": row}, read_bytes_per_second=bandwidth).record()
            expected = f"| **4.00x** | 2 against 0.5 tokens/s | {share} of bandwidth |"
            self.assertIn(expected, summary("llama-1b", record))

    def test_training_shows_its_accuracy_beside_its_speed(self) -> None:
        row = Row([1, 1], {"any": [9, 9]}, accuracies=[0.78, 0.79], peer_accuracies=[0.8, 0.8])
        record = Section({"tinyfoa": row}).record()
        self.assertIn("1 s and 78.5% against 9 s and 80.0%", summary("tinyfoa", record))

    def test_growth_is_over_the_case_with_a_tenth_of_the_work(self) -> None:
        rows = {
            "scaling/add/1": Row([0.002]),
            "scaling/add/10": Row([0.018], tenth="scaling/add/1"),
        }
        written = page.scaling(Section(rows).record())
        self.assertIn("| `add/1` | 2 ms | `add/10` | 18 ms | 9.0x |", written)

    def test_an_onnx_model_shows_the_median_of_each_sides_peaks(self) -> None:
        peaks = [(ours << 20, theirs << 20) for ours, theirs in ((60, 90), (99, 80), (61, 70))]
        row = Row([0.002], {"default": [0.003]}, peaks=peaks, errors=[1e-6, 3e-6, 2e-6])
        expected = "| minilm | 4 | **1.50x** | 2 ms against 3 ms | 61 against 80 MiB | 3.0e-06 |"
        self.assertIn(expected, page.onnx(Section({"minilm/4": row}).record()))

    def test_an_onnx_model_that_is_off_fails_the_run(self) -> None:
        errors = {"near/1": 9e-5, "far/1": 2e-4, "broken/1": float("nan")}
        rows = {name: Row([1.0], errors=[1e-6, error]) for name, error in errors.items()}
        with self.assertRaisesRegex(BenchError, "1e-04: far/1 by 0.0002, broken/1 by nan$"):
            measure_onnx.check_errors(Section(rows).record())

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
        saved = Results("an abacus", {WIDEST: {"linear": linear_record(3)}})
        original = (DOCS / PAGE).read_text(encoding="utf-8")
        written = page.with_results(original, saved)
        self.assertEqual(written.split(page.BEGIN)[0], original.split(page.BEGIN)[0])
        self.assertEqual(written.split(page.END)[1], original.split(page.END)[1])
        self.assertEqual(page.with_results(written, saved), written)
        for part in (
            "Hardware: an abacus",
            "**3.00x**",
            "25% of peak",
            "AVX2 is this CPU's widest",
        ):
            self.assertIn(part, written)
        with self.assertRaisesRegex(BenchError, "needs the line"):
            page.with_results(page.BEGIN, saved)

    def test_a_wider_cpu_has_a_second_column(self) -> None:
        saved = Results("an abacus", {WIDEST: {"linear": linear_record(3, target="AVX3")}})
        self.assertIn("not measured", page.with_results(page.BEGIN + page.END, saved))
        saved.variants[AVX2] = {"linear": linear_record(2)}
        written = page.with_results(page.BEGIN + page.END, saved)
        self.assertIn("| Limited to AVX2 |\n", written)
        self.assertIn("| 2.00x |\n", written)

    def test_bars_start_at_one_on_a_logarithmic_axis(self) -> None:
        drawing = ElementTree.fromstring(chart.svg({"a < b": 0.5, "twice": 2, "eightfold": 8}))
        half, twice, eightfold = (
            (float(part.get("x")), float(part.get("width")))
            for part in drawing
            if part.get("fill") in (chart.FASTER, chart.SLOWER)
        )
        one, octave = twice
        self.assertEqual(half, (one - octave, octave))
        self.assertEqual(eightfold, (one, 3 * octave))


class Files(unittest.TestCase):
    def setUp(self) -> None:
        self.docs = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in (DATA, PAGE, page.CHART):
            shutil.copy(DOCS / name, self.docs)
        self.committed = contents(self.docs)
        self.publisher = Publisher(self.docs, self.scratch, SECTIONS)

    def test_the_committed_page_and_chart_follow_from_the_committed_data(self) -> None:
        self.assertEqual(self.publisher.publish(results.load(DOCS / DATA)), self.docs / PAGE)
        for name, text in contents(self.docs).items():
            self.assertEqual(self.committed[name], text, f"{name}: run ./dev bench --page-only")

    def test_each_committed_case_with_a_peer_is_in_one_group(self) -> None:
        for records in results.load(DOCS / DATA).variants.values():
            grouped = [case for cases in headlines.groups(records).values() for case in cases]
            # That section has a table of its own, in which Ferrule is the peer.
            others = [record for name, record in records.items() if name != "generation"]
            compared = [case for record in others for case in record.cases if case.peer]
            self.assertCountEqual(grouped, compared)

    def test_a_partial_run_replaces_its_own_section(self) -> None:
        expected = results.load(DOCS / DATA)
        saved = self.publisher.resume(expected.hardware)
        saved.variants[WIDEST]["linear"] = expected.variants[WIDEST]["linear"] = linear_record(77)
        self.publisher.publish(saved)
        self.assertEqual(results.load(self.docs / DATA), expected)
        self.assertIn("**77.00x**", contents(self.docs)[PAGE])
        self.assertIn(">77.00x<", contents(self.docs)[page.CHART])

    def test_other_hardware_reaches_the_docs_only_with_every_section(self) -> None:
        publisher = Publisher(self.docs, self.scratch, ["linear", "dispatch"])
        saved = publisher.resume("an abacus")
        saved.variants[WIDEST] = {"dispatch": Section({"abs": Row([500])}).record()}
        self.assertEqual(publisher.publish(saved), self.scratch / PAGE)
        self.assertEqual(contents(self.docs), self.committed)

        saved = publisher.resume("an abacus")
        saved.variants[WIDEST]["linear"] = linear_record(3)
        self.assertEqual(publisher.publish(saved), self.docs / PAGE)
        self.assertEqual(results.load(self.docs / DATA), saved)
        self.assertIn("`abs` 500", contents(self.docs)[PAGE])
        self.assertEqual(contents(self.scratch), {})

    def test_saved_results_serve_the_same_hardware_alone(self) -> None:
        hardware = 'an abacus® with 10" rods'
        saved = Results(hardware, {WIDEST: {"linear": linear_record(3)}})
        self.publisher.publish(saved)
        self.assertEqual(self.publisher.resume(hardware), saved)
        self.assertEqual(self.publisher.resume("a slide rule").variants, {})
        (self.scratch / DATA).write_text("[]")
        with self.assertRaisesRegex(BenchError, "delete it"):
            self.publisher.resume(hardware)


if __name__ == "__main__":
    unittest.main()
