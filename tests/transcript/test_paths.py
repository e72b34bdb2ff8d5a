import pytest

from transcript.paths import System, common_spellings, home_folder, is_same_path, system_of

SAME = [
    ("C:\\Shop\\src\\", "c:/shop/lib/../SRC"),
    ("C:/shop", "/c/shop"),
    ("C:/shop", "/cygdrive/c/shop"),
    ("C:/shop", "\\\\?\\C:\\shop"),
    ("C:/shop", "C:/../shop"),
    ("//nas/share", "\\\\NAS\\share\\"),
    ("//nas/share/a", "\\\\?\\UNC\\nas\\share\\a"),
    ("/private/tmp/Shop", "/tmp/Shop"),
    ("/private/var/folders/x", "/var/folders/x"),
    ("/Users/ana/Caf\u00e9", "/users/ana/cafe\u0301"),
    ("/work/shop/", "/work//./shop"),
]
DIFFERENT = [
    ("/work/Shop", "/work/shop"),
    ("/work/caf\u00e9", "/work/cafe\u0301"),
    ("/work/a\\b", "/work/a/b"),
    ("/private/shop", "/shop"),
    ("/private/tmpx", "/tmpx"),
    ("C:/shop", "D:/shop"),
    ("C:/caf\u00e9", "C:/cafe\u0301"),
    ("//nas/share/a", "/nas/share/a"),
]


@pytest.mark.parametrize(("one", "other"), SAME + DIFFERENT)
def test_two_paths_are_compared_by_the_rules_of_their_system(one, other):
    is_same = (one, other) in SAME
    assert is_same_path(one, other) == is_same_path(other, one) == is_same
    assert len(set(common_spellings([one, other]).values())) == (1 if is_same else 2)


@pytest.mark.parametrize(
    ("path", "directory", "rest"),
    [
        ("/p/a/b", "/p/", "a/b"),
        ("/a", "/", "a"),
        ("/pp/a", "/p", None),
        ("/p/../a", "/p", None),
        ("/p", "/p", None),
        ("/a", "", None),
        ("/c/A/b", "C:\\", "A/b"),
        ("c:\\\u0130\\A", "C:/\u0130", "A"),
        ("/Users/cafe\u0301/A", "/Users/caf\u00e9", "A"),
        ("/private/tmp/p/a", "/tmp/p", "a"),
    ],
)
def test_the_rest_of_a_path_keeps_its_spelling(path, directory, rest):
    assert system_of(directory).relative(path, directory) == rest


def test_a_folder_with_one_letter_is_a_drive_only_on_windows():
    assert [system.normalised("/c/a") for system in System] == ["/c/a", "/c/a", "C:/a"]


def test_the_home_folder():
    paths = ["C:\\Users\\Ana Lopez\\shop", "/home/ana/shop", "/root", "/rooted/a"]
    assert list(map(home_folder, paths)) == ["C:/Users/Ana Lopez", "/home/ana", "/root", None]
