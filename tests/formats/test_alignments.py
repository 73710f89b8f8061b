"""FASTA, PHYLIP and TNT."""

import numpy as np
import pytest

from tests.formats.helpers import cells, rows

ROWS = {"Alpha": "ACGTACGTACGT", "Beta": "ACGTTCGT-CGT", "Gamma": "AC?TACGTAAGT"}


@pytest.mark.parametrize(
    "written",
    [
        ">Alpha\nACGTACGTACGT\n>Beta\nACGTTCGT-CGT\n>Gamma\nAC?TACGTAAGT",
        "; old\n> Alpha \nacgtac\ngtacgt\n\n>Beta\n; a > b\nACG TTC\tGT-CGT\n"
        ">Gamma\nAC?TACGTAAGT\n\n",
        "My genes\n\n>Alpha\nACGTACGTACGT\n>Beta\n....T...-...\n>Gamma\n..?......A..\n",
        ">Alpha\nACGTACGTACGT\n>Beta\nACGTTCGT.CGT\n>Gamma\nAC?TACGTAAGT",
        "3 12\nAlpha ACGTACGTACGT\nBeta\tACGTTCGT-CGT\nGamma   AC?TAC GTAAGT\n",
        " 3 12\nAlpha     ACGTAC\nBeta      ACGTTC\nGamma     AC?TAC\n\n"
        "GTA\nGT-\nGTA\n\nCGT\nCGT\nAGT\n",
        "3 12 I\nAlpha ACGTAC\nBeta ACGTTC\nGamma AC?TAC\n"
        "Alpha GTACGT\nBeta GT-CGT\nGamma GTAAGT\n",
        "3 12\nAlpha ACGTAC\nGTACGT\nBeta ACGTTC\nGT-CGT\nGamma AC?TAC\n\nGTAAGT\n",
        "A title\n3 12\nAlpha\nACGTACGTACGT\nBeta\n....T...-...\nGamma\nAC?TACGTAAGT\n",
        "nstates dna; xread 'a\n title' 12 3\nAlpha ACGTAC\nGTACGT Beta ACGTTCGT-CGT 'a remark'\n"
        "Gamma AC?TACGTAAGT\n;",
    ],
)
def test_one_alignment_in_many_forms(read, written):
    data = read(written)
    assert (rows(data), data.kind, data.complete) == (ROWS, "dna", False)


@pytest.mark.parametrize(
    ("first", "second", "kind", "states"),
    [
        ("0101", "1?-1", "binary", "01"),
        ("1111", "1111", "binary", "01"),
        ("0123", "2210", "classes", "0123"),
        ("0123456789", "AB00000000", "classes", "0123456789AB"),
        ("ACGU", "acgu", "dna", "ACGU"),
        ("AAAA", "AANA", "dna", "ACGT"),
        ("MKVLEF", "MKIX*W", "protein", "ACDEFGHIKLMNPQRSTVWY"),
        ("RYYR", "RRYY", "shared", "RY"),
        ("APPA", "PPAA", "shared", "AP"),
    ],
)
def test_the_kind_is_told_from_the_symbols(read, first, second, kind, states):
    data = read(f">a\n{first}\n>b\n{second}\n")
    assert (data.kind, "".join(data.states), data.codes.dtype) == (kind, states, np.uint8)


def test_symbols_that_come_late_change_the_alphabet(read):
    assert rows(read(">a\n0?01\n>b\n1-20\n")) == {"a": "0?01", "b": "1-20"}
    assert rows(read(">a\nAC-A\n>b\nMKLE\n>c\nfwyq\n")) == {"a": "AC-A", "b": "MKLE", "c": "FWYQ"}


@pytest.mark.parametrize("late", ["?", "2", "\t1"])
def test_a_late_symbol_in_long_binary_rows(read, late):
    row = "01" * 3000
    assert rows(read(f">a\n{row}0\n>b\n{row}{late}\n"))["b"] == row + late.strip()


def test_the_kind_may_be_given(read):
    assert read(">a\n012\n>b\n210\n", kind="shared").kind == "shared"
    assert cells(read(">a\nRY\n>b\nYY\n", kind="dna"))["a"] == ["{A G}", "{C T}"]


def test_ambiguity_codes_are_uncertain(read):
    assert cells(read(">a\nACGTrN\n"))["a"][4:] == ["{A G}", "{A C G T}"]


def test_a_fasta_name_is_its_whole_line(read):
    assert read(">gi|1 Homo sapiens >x\n01\n>007\n10\n").taxa == ("gi|1 Homo sapiens >x", "007")


@pytest.mark.parametrize(
    ("written", "taxa"),
    [
        ("2 4\nSquir MonkACGT\nJpn Macaq ACGA\n", ("Squir Monk", "Jpn Macaq")),
        ("2 4\nTenletters0101\nB         0110\n", ("Tenletters", "B")),
        ("2 4\nHomo sapiens neander  ACGT\nPan  ACGA\n", ("Homo sapiens neander", "Pan")),
    ],
)
def test_phylip_names(read, written, taxa):
    assert read(written).taxa == taxa


@pytest.mark.parametrize(
    "written",
    [
        "2 8\n\nA\nACGTA    5\nCGT    8\nB\nACGTT    5\n---    8\n\n// end of file\nnotes\n",
        "2 8 G\nG 2\n1111\n2222\nA  ACGTACGT\nB  ACGTT---\n",
        "2 8 G\nG 2 4 4\nA  ACGTACGT\nB  ACGTT---\n\nThese were made up for us\n",
    ],
)
def test_phylip_as_paml_has_it(read, written):
    assert rows(read(written)) == {"A": "ACGTACGT", "B": "ACGTT---"}


def test_digits_far_from_their_name_are_no_position(read):
    assert rows(read(f"2 3\nA{' ' * 30}110\nB{' ' * 30}101\n")) == {"A": "110", "B": "101"}


def test_further_phylip_data_sets_are_mentioned(read, capsys):
    assert rows(read("1 2\nA 01\n1 2\nA 10\n")) == {"A": "01"}
    assert "only the first data set" in capsys.readouterr().err


def test_phylip_that_fits_two_ways_is_refused(read, refusal):
    body = "\nA ACG\nC GTA\nG TAC\nT ACG\n"
    assert "interleaved and as sequential" in refusal("2 7" + body)
    assert read("2 7 I" + body).taxa == ("A", "C")
    assert read("2 7 S" + body).taxa == ("A", "G")


def test_rows_longer_than_a_read(read):
    codes = np.random.default_rng(1).integers(0, 2, (3, 400_000), np.uint8)
    lines = [(row + ord("0")).tobytes().decode() for row in codes]
    wrapped = ["\n".join(line[i : i + 70] for i in range(0, len(line), 70)) for line in lines]
    for form in (lines, wrapped):
        assert (read("".join(f">t{i}\n{row}\n" for i, row in enumerate(form))).codes == codes).all()


TNT = """nstates num 8;
xread 'Made up' 5 3
& [num]
a 01[01]
b 1?2
& [dna]
a AC
c [A G]T
;
ccode + 0.1 -/3 2 *] 4;
cnames {0 tail absent present; {2 teeth; ;
proc /;
"""


def test_tnt_blocks_codes_and_names(read):
    data = read(TNT)
    assert rows(data) == {"a": "01(0 1)AC", "b": "1?2??", "c": "???(A G)T"}
    assert data.columns.ordered.tolist() == [True, True, False, False, False]
    assert data.columns.weights.tolist() == [1, 1, 3, 1, 0]
    assert data.columns.names == ("tail", "", "teeth", "", "")
    assert data.columns.state_labels[0] == {"0": "absent", "1": "present"}
    assert read(TNT, assumptions=False).columns.weights is None


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (">a\nACGT\n>b\nACG\n>c\nACGT\n", "3: b has 3 columns, but a has 4"),
        (">a\nACGT\n>b\nACGTA\n", "3: b has 5 columns, but a has 4"),
        (">a\nACGT\n>a\nACGT\n", "3: repeated taxon: a is also on line 1"),
        (">a\nACGT\nACGT\n>b\nACGT\nACJT\n", "6: unknown symbol 'J' in the row of b, for DNA"),
        (">a\n0101\n>b\n01x1\n", "4: unknown symbol 'x'"),
        (">a\n0101\n>b\n01é1\n", "4: unknown symbol 'é'"),
        (">a\nACGT\n>b\n", "3: b has no sequence"),
        (">a\nACGT>b\nACGT\n", "2: a > stands in the middle"),
        ("ACGTACGT\n>b\nACGTACGT\n", "1: a sequence has no name"),
        ("3 4\nA 0101\nB 010\nC 0110\n", "3: B has 3 columns, but the header promises 4"),
        ("3 4\nA 0101\nB 0101\n", "3: the file has 2 rows, but the header promises 3"),
        ("2 4\nA 0101\nB 0101\nC 0101\n", "4: the header promises 2 rows of 4 columns, but"),
        ("2 5\nA 0101\nB 0101\n", "2: A has 4 columns, but the header promises 5"),
        ("2 4\nA 0101\nA 0101\n", "3: repeated taxon: A"),
        ("2 4\nA ACGT\nB AC!T\n", "3: unknown symbol '!'"),
        ("2 10\nA 0100\nB 0100\n\n0101\n010\n\n01\n01\n", "6: B has 7 columns so far"),
        ("1000000000 4\nA 0101\n", "1: the header promises 1,000,000,000 taxa and 4 columns; the"),
        ("1000 1000000\nA 0101\n", "1: the header promises 1,000 taxa and 1,000,000 columns, but"),
        ("2 8 I\nA\nB\n1\nACGT\nACGT\n5\nACGT\nACGT\n", "this is PAML's interleaving"),
        ("2 2 P\nA  AC\nB  AG\n7 3\n", "1: P in the header marks PAML's counts"),
        ("xread 4 2\nab 010\ncd 0101\n;", "2: ab has 3 columns, but the header promises 4"),
        ("xread 4 3\na 0101\nb 0101\n;", "1: the matrix has 2 rows, but the header promises 3"),
        ("xread 4 2\na 0101\nb 01", "3: the file is cut short"),
        ("xread 2 1\na 01\n;\nccode + 2;", "4: there is no character 2"),
        ("xread 1 1\n&[continuous]\na 0.5\n;", "2: continuous characters"),
    ],
)
def test_bad_files(refusal, written, message):
    assert refusal(written).startswith(message)
