import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import safetensors.torch
import timm

from tests.support import ROOT

NAME = "test_efficientnet.r160_in1k"


def test_weights_come_from_a_mirror_for_which_the_user_would_wait_for_ever(tmp_path):
    weights = safetensors.torch.save(timm.create_model(NAME).state_dict())

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", len(weights))
            self.send_header("ETag", "1")
            self.send_header("X-Repo-Commit", 40 * "1")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(weights)

    with HTTPServer(("127.0.0.1", 0), Mirror) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
        }
        program = f"from training.backbone.hub import published; published({NAME!r}, None)"
        subprocess.run([sys.executable, "-c", program], env=env, cwd=ROOT, check=True, timeout=120)
        mirror.shutdown()
    assert next(tmp_path.rglob("model.safetensors")).read_bytes() == weights
