"""Runs the `ferrule` command on data that it first writes as a user's files."""

import json
import subprocess

import numpy as np


class Ferrule:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def last_line(self, *arguments):
        command = [self.program, *map(str, arguments), "--json", "--threads", "1"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{command}: status {done.returncode}\n{done.stderr}"
        return json.loads(done.stdout.splitlines()[-1])

    def train(self, name, data, *flags):
        model = self.folder / f"{name}.safetensors"
        self.last_line("train", "--data", data, "--out", model, *flags)
        return model

    def accuracy(self, model, data):
        """In percent."""
        return 100 * self.last_line("eval", model, "--data", data)["accuracy"]

    def table(self, name, x, y):
        path = self.folder / f"{name}.csv"
        with path.open("w") as file:
            print(*(f"x{index}" for index in range(x.shape[1])), "label", sep=",", file=file)
            for row, label in zip(x.tolist(), y, strict=True):
                print(*row, label, sep=",", file=file)
        return path

    def log(self, name, recordings):
        path = self.folder / f"{name}.csv"
        with path.open("w") as file:
            print("subject,ax,ay,az,wx,wy,wz,label", file=file)
            for subject, exercise, rows in recordings:
                np.savetxt(file, rows, f"{subject},{'%.6g,' * 6}{exercise}")
        return path

    def arrays(self, name, x, y):
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        np.save(folder / "x.npy", x)
        np.save(folder / "y.npy", y)
        return folder / "x.npy"
