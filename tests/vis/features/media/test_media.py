import base64
import os
import stat
import subprocess
import sys
import tempfile
from io import BytesIO

import pytest
from PIL import Image

from tests.support import drive, open_session, symlink
from vis.demo.picture import tide_chart
from vis.disk.errors import SessionError
from vis.disk.files import SessionFiles
from vis.disk.media import find_media, read_media
from vis.entries import media as rendered
from vis.features.media import copies as media_copies
from vis.features.media.copies import file_name, open_copy, save_copy
from vis.render import pictures
from vis.render.blocks import Drawing, blocks_text

PNG = tide_chart()
HASH = "ab" * 32


def data_url(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def blocks_of(built, url, kind="image"):
    scene = open_session(built.save()).present("main")
    return rendered.media_blocks(scene, [{"type": f"{kind}_url", f"{kind}Url": {"url": url}}])


@pytest.fixture
def opened(monkeypatch, tmp_path):
    """What would have been handed to the system's viewer."""
    paths = []
    monkeypatch.setattr(media_copies, "_launch_viewer", paths.append)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return paths


def test_each_kind_of_url_gives_the_bytes_and_a_preview(built):
    built.file(f"agents/main/blobs/{HASH}", PNG)
    built.file("media/no_meta.png", PNG)
    urls = [data_url(PNG), f"blobref:image/png;{HASH}", f"{built.image(PNG)}?v=1", "kimi-file://no_meta"]
    files = SessionFiles(built.save())
    for url in urls:
        media = find_media(files, "main", url)
        assert (read_media(files, media), media.size) == (PNG, len(PNG))
        caption, preview = blocks_of(built, url)
        assert blocks_text([caption]).endswith("96×40")
        assert isinstance(preview, Drawing)


@pytest.mark.parametrize(
    "url",
    [
        f"blobref:image/png;{'cd' * 32}",
        f"blobref:image/png;{HASH.upper()}",
        f"blobref:image/png;{HASH}\n",
        "blobref:image/png;../wire.jsonl",
        "kimi-file://../state.json",
        "kimi-file://gone",
        "kimi-file://misled",
        "kimi-file://linked",
        "data:nothing",
        "",
    ],
)
def test_absent_and_malformed_references_are_missing(built, tmp_path, url):
    for name in (HASH, HASH.upper()):
        built.file(f"agents/main/blobs/{name}", PNG)
    built.file("media/meta/misled.json", '{"key": "../state.json"}')
    (tmp_path / "outside.png").write_bytes(PNG)
    symlink(built.save() / "media/linked.png", tmp_path / "outside.png")
    assert blocks_text(blocks_of(built, url)).startswith("[media missing]")


def test_remote_media_is_shown_and_audio_is_named(built):
    url = "https://example.invalid/a.png"
    assert blocks_text(blocks_of(built, url)) == f"[image] {url} (remote, not fetched)"
    assert blocks_text(blocks_of(built, "data:audio/wav;base64,AAAA", "audio")) == "[audio] audio/wav · 3 B"


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        (data_url(b"<svg/>"), "it is not a PNG, JPEG, GIF, WebP or BMP image"),
        (data_url(PNG[:200]), "it is damaged"),
        ("data:image/png;base64,A", "its data is not valid base64"),
    ],
)
def test_what_cannot_be_decoded_gets_a_reason(built, url, reason):
    assert f"No preview: {reason}" in blocks_text(blocks_of(built, url))


def test_limits_on_pixels_and_bytes(built, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 96 * 40 - 1)
    assert "million pixels" in blocks_text(blocks_of(built, data_url(PNG)))
    monkeypatch.setattr(rendered, "MAX_PREVIEW_BYTES", 1000)
    assert "larger than 1.0 kB" in blocks_text(blocks_of(built, data_url(PNG)))


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "GIF"), ("CMYK", "JPEG"), ("LA", "PNG"), ("1", "BMP"), ("RGBA", "WEBP")]
)
def test_any_mode_and_shape_is_decoded(mode, kind):
    Image.new(mode, (900, 3)).save(stored := BytesIO(), kind)
    picture = pictures.decode_picture(stored.getvalue())
    assert (picture.width, picture.height, picture.thumbnail.size) == (900, 3, (100, 1))


def test_pillow_is_not_loaded_at_start():
    code = "import sys, vis.app.app, vis.features.media.keys; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_file_name_takes_only_plain_words_from_the_session():
    assert file_name("../../.bashrc", PNG) == "bashrc.png"
    assert file_name("C:\\x\\-rf $(a).desktop", PNG) == "rf-a.png"
    assert file_name("", b"#!/bin/sh") == "media.bin"


def test_saving_never_overwrites_nor_writes_inside_the_session(built, tmp_path):
    files = SessionFiles(built.save())
    symlink(tmp_path / "link", built.directory)
    assert save_copy(files, PNG, str(tmp_path), "a.png").read_bytes() == PNG
    refusals = {
        "a.png": "already exists",
        "link/b.png": "inside the session",
        "no/such": "No such",
        "\0": "null",
    }
    for path, reason in refusals.items():
        with pytest.raises(SessionError, match=reason):
            save_copy(files, b"other", f"{tmp_path}/{path}", "a.png")
    assert (tmp_path / "a.png").read_bytes() == PNG
    assert not (built.directory / "b.png").exists()


def test_only_known_media_is_opened_and_only_as_a_private_copy(opened):
    with pytest.raises(SessionError, match="not a known kind"):
        open_copy(b"<html><script>")
    open_copy(PNG)
    (copy,) = opened
    assert (copy.name, copy.read_bytes()) == ("media.png", PNG)
    assert os.name == "nt" or stat.S_IMODE(copy.parent.stat().st_mode) == 0o700


async def test_the_key_previews_opens_and_saves(built, opened, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    built.main.prompt("Look", images=[built.image(PNG, "tide chart.exe")])
    built.main.reply("Seen")
    built.main.end_turn()
    async with drive(built.save()) as app:
        await app.press("i")
        assert [each.message for each in app.app._notifications] == ["This row has no image, audio or video."]
        await app.press("g")
        assert "▄" * 20 in app.text
        await app.press("i", "enter")
        assert [path.read_bytes() for path in opened] == [PNG]
        await app.press("i", "j", "enter", "enter")
        assert (tmp_path / "tide-chart.png").read_bytes() == PNG
        await app.press("i", "j", "enter", "enter")
        assert "not saved: tide-chart.png already exists" in app.text
