package table

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func readAll(r io.Reader, names ...string) (string, error) {
	table, err := Open(r, "log.csv")
	if err != nil {
		return "", err
	}
	var columns []int
	for _, name := range names {
		columns = append(columns, table.Column(name))
	}
	values, text := make([]float64, len(columns)), ""
	for err = table.Next(columns, values); err == nil; err = table.Next(columns, values) {
		text += fmt.Sprint(values)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return text, err
}

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	for name, text := range map[string]string{
		"clean":          "time,q,u\n0,1.5,-2\n0.5,2.5,3e-2\n",
		"no last ending": "time,q,u\r\n0,1.5,-2\r\n0.5,2.5,3e-2",
		"CR":             "time,q,u\r0,1.5,-2\r0.5,2.5,3e-2\r",
		"semicolons":     "\ufefftime;q;u\n0;1,5;\u22122\n0,5;2,5;3e-2\n",
		"tabs":           "time\tmy note\tq\tu\n0\t\t1.5\t-2\n0.5\ta b\t2.5\t3e-2\n",
		"aligned":        "Run 2 of 3\n  time    q     u\n  0     1.5    -2\n  0.5   2.5  3e-2  \n",
		"quotes":         "\"time\",\"q\",\"a \"\"b\"\", c\",\"u\"\n\"0\",\"1,5\",\"x,y\",-2\n\"0,5\", \"2,5\" ,,3e-2\n",
		"sep":            "sep=;\ntime;q;u\n0;1.5;-2\n0.5;2.5;3e-2\n",
		"titles":         "Rig A, Monday, cold\nRate,1000\n\n# a, b, c\ntime,q,u\n# d, e, f\n0,1.5,-2\n0.5,2.5,3e-2\n",
		"numpy":          "# made by numpy\n# time q u\n0 1.5 -2\n0.5 2.5 3e-2\n",
		"empty":          "Log,,,,\nTime , Q , U,,\n,,,,\n0 , 1.5 , -2,,\n\n0.5,2.5,3e-2,,\n\n",
		"joined":         "time,q,u\n0,1.5,-2\n\ufefftime,q,u\n0.5,2.5,3e-2\n",
		"index":          ",time,q,u,q\n0,0,1.5,-2,1.5\n1,0.5,2.5,3e-2,2.5\n",
	} {
		got, err := readAll(iotest.OneByteReader(strings.NewReader(text)), "time", "q", "u")
		if want := "[0 1.5 -2][0.5 2.5 0.03]"; got != want || err != nil {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestAbsentIsNaN(t *testing.T) {
	got, err := readAll(strings.NewReader("a,b,Cc,cC\n1,,3,4\nn/a,-nan,3,4\nNA,NULL,3,4\n"), "a", "b", "cc", "cC")
	if want := "[1 NaN NaN 4][NaN NaN NaN 4][NaN NaN NaN 4]"; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "no header",
		"1,2\n3,4\n":                        "no header",
		"PK\x03\x04\x00":                    "not a text file",
		"a,b\r\n1,2\r\n3,4 rad\r\n":         `log.csv, line 3: column "b": "4 rad" is not a number`,
		"a,b\n1,x\n3,4\n":                   `line 2: column "b"`,
		"a,b\n1,2\n#N/A,4\n":                `line 3: column "a"`,
		"a,b\n1,5,2,5\n":                    "4 cells under a header of 2",
		"a,b\n1,2\n3\n4,5\n":                "line 3: 1 cells",
		"a,b\n1,2\n3":                       ErrCutShort.Error(),
		"a;b\n1.234;2,5\n":                  "ambiguous",
		"a,b,a\n1,2,3\n":                    "both named",
		"a,b\n1,2\n\"3,4\n":                 "quote",
		strings.Repeat("a", MaxLineBytes+1): "longer than",
		strings.Repeat("a,", MaxColumns+1):  "columns",
	} {
		if _, err := readAll(strings.NewReader(text), "a", "b"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestRowsDoNotAllocate(t *testing.T) {
	table, err := Open(strings.NewReader("a;b\n"+strings.Repeat("1,907377737087045944000000000000000000e-04;2\n", 200)), "log.csv")
	if err != nil {
		t.Fatal(err)
	}
	columns, values := []int{0, 1}, make([]float64, 2)
	if n := testing.AllocsPerRun(100, func() { err = errors.Join(err, table.Next(columns, values)) }); n != 0 || err != nil {
		t.Errorf("%v allocations a row, %v", n, err)
	}
}

func FuzzTable(f *testing.F) {
	f.Add("sep=;\n# a;b\n1,5;\"2\"\r\n")
	f.Add("title\na  b\n1 2\n")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := readAll(strings.NewReader(text), "a", "b")
		again, errAgain := readAll(iotest.OneByteReader(strings.NewReader(text)), "a", "b")
		if got != again || (err == nil) != (errAgain == nil) {
			t.Errorf("the result depends on how the bytes arrive: %s, %v and %s, %v", got, err, again, errAgain)
		}
	})
}
