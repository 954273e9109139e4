import errno
import os

import pytest

from sdql.errors import Error
from sdql.sources.output import writing


def test_the_file_appears_only_at_the_end(tmp_path):
    target = tmp_path / "report.html"
    with writing(target) as draft:
        draft.write_text("new")
        assert (draft.name, target.exists()) == ("report.html", False)
    assert (target.read_text(), list(tmp_path.iterdir())) == ("new", [target])


def test_a_full_disk_leaves_the_old_file(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")

    def fill_the_disk():
        with writing(target) as draft:
            draft.write_text("ha")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(Error, match=r"cannot write .*out\.csv': No space left"):
        fill_the_disk()
    assert (target.read_text(), list(tmp_path.iterdir())) == ("old", [target])


def test_a_link_and_its_permissions_survive(tmp_path):
    target, link = tmp_path / "out.csv", tmp_path / "link.csv"
    target.touch(0o600)
    link.symlink_to(target)
    with writing(link) as draft:
        draft.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(("name", "message"), [("no/out.csv", "no folder"), ("", "is a folder")])
def test_bad_targets(tmp_path, name, message):
    with pytest.raises(Error, match=message), writing(tmp_path / name):
        pass
