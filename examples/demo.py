"""The whole job on synthetic parts, through the commands: python -m examples.demo [FOLDER]."""

import shutil
import subprocess
import sys
import sysconfig
from itertools import count
from pathlib import Path

import numpy as np

from . import parts

_STEPS = (
    "gpnd-train parts/train/good --out run.pt",
    "gpnd-export --checkpoint run.pt --out model",
    "gpnd-calibrate --model model --good parts/site",
    "gpnd-calibrate --model model --good parts/site --teach-defective escapes"
    f" --defective parts/test/{parts.FAINT}",
    "gpnd-evaluate --model model parts --report report.html",
    "gpnd-runtime watch --model model --camera conveyor.avi --pick presence --empty empty.png"
    " --rejects rejects",
)


def main(folder: Path) -> None:
    folder.mkdir(parents=True)
    random = np.random.default_rng(1)
    print(f"drawing parts in {folder}", flush=True)
    defects = (*parts.DEFECTS, parts.FAINT)
    parts.save_data_set(folder / "parts", train=120, site=110, test=8, defects=defects)
    for number in range(10):
        escape = parts.draw_part(random, parts.FAINT)[0]
        parts.save(escape, folder / "escapes" / parts.FAINT / f"{number:03}.png")
    parts.save(parts.belt(random).astype(np.uint8), folder / "empty.png")
    order = [entry for defect in defects for entry in (None, defect)]
    parts.save_video(parts.conveyor(random, order), folder / "conveyor.avi")
    for step in _STEPS:
        print(f"\n$ {step}", flush=True)
        name, *arguments = step.split()
        program = shutil.which(name, path=sysconfig.get_path("scripts")) or name
        if code := subprocess.run([program, *arguments], cwd=folder, check=False).returncode:
            sys.exit(code)
    print(f"\nThe video's parts were: {', '.join(defect or 'good' for defect in order)}.")
    print(f"Some {parts.FAINT} was missed at first: the table after --teach-defective shows it.")
    print(f"Open {folder / 'report.html'}, and the overlays in {folder / 'rejects'}.")


if __name__ == "__main__":
    unused = (path for n in count(1) if not (path := Path("demo", str(n))).exists())
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else next(unused))
