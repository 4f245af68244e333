"""Hugging Face's downloads, from a folder here into a real cache of the hub's layout."""

import hashlib

import huggingface_hub.constants


class FakeHub:
    """Every model and commit has the files of `source`."""

    def __init__(self, cache, source, monkeypatch):
        self.cache, self.source = cache, source
        self.main, self.is_reachable, self.asked = "a" * 40, True, []
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", self.download)

    def download(self, model, filename, revision, force_download):
        if not self.is_reachable:
            raise ConnectionError("no network")
        self.asked.append((filename, revision))
        content = (self.source / filename).read_bytes()
        home = self.cache / f"models--{model.replace('/', '--')}"
        commit = self.main if revision == "main" else revision
        blob = home / "blobs" / hashlib.sha256(content).hexdigest()
        link = home / "snapshots" / commit / filename
        for folder in (blob.parent, link.parent, home / "refs"):
            folder.mkdir(parents=True, exist_ok=True)
        if revision == "main":
            (home / "refs/main").write_text(commit)
        if force_download or not link.exists():
            blob.write_bytes(content)
            link.unlink(missing_ok=True)
            link.symlink_to(blob)
        return str(link)
