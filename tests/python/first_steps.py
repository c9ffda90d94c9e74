"""What a newcomer does after installing: trains, generates text and loads a C plugin.

Usage: first_steps.py FASHION_MNIST LANGUAGE_MODEL RECORDING PLUGIN
"""

import subprocess
import sys
from pathlib import Path

import ferrule as fr
import numpy as np

folder, model, recording, plugin = sys.argv[1:]
assert Path(fr.__file__).is_relative_to(sys.prefix)

training = fr.data.open_dataset(folder)
network = fr.tinyfoa.train(training, epochs=1)
accuracy = network.evaluate(fr.data.open_dataset(folder, split="test")).accuracy
assert accuracy > 0.8

tokens = np.load(f"{model}.tokens.npy").tolist()
text = fr.language.Model(model).generate(tokens, max_tokens=8, temperature=0)
assert text.tokens[0] == np.load(f"{model}.logits.npy")[-1].argmax()
assert fr.speech.Recording(recording).seconds > 0

x = fr.from_dlpack(np.array([-3, 0.5], np.float32), fr.Context(chain=[plugin], strict=True))
assert np.from_dlpack(fr.clamp(x, -1, 1)).tolist() == [-1, 0.5]

ferrule = Path(sys.executable).with_name("ferrule")
subprocess.run([ferrule, "backends"], check=True)
subprocess.run([ferrule, "conformance", plugin, "--only", "abs/f32/*"], check=True)
print(f"{sys.prefix}: accuracy {accuracy:.1%}, {len(text.tokens)} tokens, and the plugin ran")
