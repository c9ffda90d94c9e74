"""Whisper on five LibriVox clips: our whole process against CTranslate2's work after loading."""

from collections.abc import Callable
from pathlib import Path

from arena import Arena
from process import ROOT, TIME_AND_PEAK, BenchError, Command, run
from samples import Section

CLIPS = Path("/usr/share/pocketsphinx/test/data/librivox")
PEER = ROOT / "tools/peers/whisper_ctranslate2.py"
# It takes oneDNN's products on AMD's CPUs and MKL's on Intel's, unless it is told.
PEER_SETTINGS = {"oneDNN": "0", "MKL": "1"}


def prepare(name: str, arena: Arena, section: Section) -> Callable[[], None]:
    clips = sorted(CLIPS.glob("*.wav"))
    if not clips:
        raise BenchError(f"{CLIPS} has no clips; they are in Debian's pocketsphinx-testdata")
    folder = arena.fixture(f"download.openai/{name}") / "openai" / name
    converted = arena.peers.models / f"{name}-ctranslate2"
    version = run([arena.peers.python, "-B", PEER, converted, "--convert", folder])
    section.peer_version = version.splitlines()[-1]
    time, memory = section.row("time"), section.row("memory")
    memory.unit = "GB"

    def repeat() -> None:
        command: Command = ["transcribe", folder, *clips, "--language", "en"]
        *transcripts, (seconds, peak) = arena.ferrule(command, TIME_AND_PEAK)
        time.ours.append(seconds)
        memory.ours.append(peak / 1e9)
        # The first repeat finds the peer's faster setting.
        for setting in [time.best_setting] if time.peer else PEER_SETTINGS:
            flags = ["--mkl", PEER_SETTINGS[setting], *(["--avx2"] if arena.avx2_only else [])]
            (peer,) = arena.torch(PEER, [converted, *clips, *flags], "default malloc")
            if peer["tokens"] != [each["segments"][0]["tokens"] for each in transcripts]:
                raise BenchError(f"{name}: the two sides wrote different tokens")
            time.add_peer(setting, peer["seconds"])
            memory.add_peer(setting, peer["peak_bytes"] / 1e9)

    return repeat
