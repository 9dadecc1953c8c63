package md_test

import (
	"html"
	"slices"
	"strings"
	"testing"

	"conduit/conduit/md"
)

// inlineHTML is a paragraph's HTML, with its text unescaped for easier reading.
func inlineHTML(t *testing.T, markdown string) string {
	t.Helper()
	return html.UnescapeString(strings.TrimSuffix(strings.TrimPrefix(toHTML(t, markdown), "<p>"), "</p>\n"))
}

func TestPathsGlobsAndFormulasKeepTheirCharacters(t *testing.T) {
	for _, text := range []string{
		`C:\work\.cache\_old`, `C:\.cache`, `D:\_old`, `C:\*.txt`, `C:\$Recycle.Bin`, `\\server\share\#1`, `..\..\a`, `%USERPROFILE%\.ssh`,
		`C:\Program Files\(x86)\.net`, `pkg\__init__.py`, `v1\.cache`, `C:\用户\.配置`, `^\d+\.\d+\*$`, `s/a\/b/c/`, `{\"a\": 1}`,
		"pkg/__init__.py", "__init__.py", "__init__ and __main__", `__name__ == "__main__"`, "__custom__/a.js", "__custom__/", "a.__custom__", "__custom__()",
		"__FILE__", "__post_init__", "docs/_build_/a", "_a_.txt", "app/_layout and b_",
		"*.py and *.go", "*.log, core*", "*.*", "*/*", "*.env*", "*test*.go", "src/*/lib/*", "test_*.py or *_test.go", "src/**/*.ts and lib/**/*.js",
		"**/node_modules/**", "**/*.go and src/**", ".*foo.*", "*/5 */2 * * *", "/*a*/", "匹配*.py和*.go",
		"a*b*c", "2*3*4", "a*b + c*d", "2*π*r", "(a+b)*(c+d)*(e+f)", "x**2 + y**2", "a**b**c", "2**-1 + 2**(n)", "*p = a*b", "(*p)*(*q)", "f(*args, **kwargs)",
		"handlers[name](request)", "m[i][j](x)", "$a^* + b^*$", "$(a)_1 + y_{2}$", `$\hat{x}_1 + y_{2}$`, `\(a + 1\)`, `\[ \frac{a}{b} \]`, `$\{a\} \# b$`,
		`C:\Users\Jo Smith\_old`, `C:\Program Files (x86)\*`, "长*宽*高", "总价=单价*数量*折扣", "가로*세로*높이", "__radd__, __index__ and __or__",
		"char *p and int* y", "Node *n or size_t* s", "void *a, Node* b",
		`$$\begin{matrix} a \\ b \end{matrix}$$`,
	} {
		for _, c := range [][2]string{{"%", "%"}, {"See % now.", "See % now."}, {"*a* (%) **b**", "<em>a</em> (%) <strong>b</strong>"}} {
			source, want := strings.Replace(c[0], "%", text, 1), strings.Replace(c[1], "%", text, 1)
			if got := inlineHTML(t, source); got != want {
				t.Errorf("%s shows as %s", source, got)
			}
		}
	}
}

func TestMarkupStillTakesEffect(t *testing.T) {
	short := strings.NewReplacer("strong>", "b>", "em>", "i>", "del>", "s>")
	for source, want := range map[string]string{
		"__bold__, _it_, *it*. ***both***": "<b>bold</b>, <i>it</i>, <i>it</i>. <i><b>both</b></i>",
		"*A sentence.* (*a*) \"*b*\"—*c*":  "<i>A sentence.</i> (<i>a</i>) \"<i>b</i>\"—<i>c</i>",
		"an int *must* be an *int* too":    "an int <i>must</i> be an <i>int</i> too",
		"**_both_** _**both**_":            "<b><i>both</i></b> <i><b>both</b></i>",
		"*yes*/*no* **a**/**b** *...so*":   "<i>yes</i>/<i>no</i> <b>a</b>/<b>b</b> <i>...so</i>",
		"**/new**/**/clear**":              "<b>/new</b>/<b>/clear</b>",
		"un**believ**able **A**pple":       "un<b>believ</b>able <b>A</b>pple",
		"**.env** **/tmp** **src/**":       "<b>.env</b> <b>/tmp</b> <b>src/</b>",
		"**a*b*c** **x**2 is it**":         "<b>a*b*c</b> <b>x**2 is it</b>",
		"**__init__.py** *use *.py here*":  "<b>__init__.py</b> <i>use *.py here</i>",
		`**C:\work\** *C:\a\.b*`:           `<b>C:\work\</b> <i>C:\a\.b</i>`,
		"ו**שלום** و*مرحبا*":               "ו<b>שלום</b> و<i>مرحبا</i>",
		`snake\_case \*a\* \$5 C:\\a\\.b`:  `snake_case *a* $5 C:\a\.b`,
		`\\(a\\) $\*b$`:                    `\(a\) $*b$`,
		`C:\a. b\_c C:\\d e\_f`:            `C:\a. b_c C:\d e_f`,
		`1\. a`:                            "1. a",
		"a\\\nb":                           "a<br>\nb",
		"C:\\a\\\nC:\\\nls \\\n-l":         "C:\\a\\<br>\nC:\\<br>\nls \\<br>\n-l",
		"see[1](https://a.io)":             `see<a href="https://a.io">1</a>`,
		`[a](C:\b\.c)`:                     `<a href="C:%5Cb%5C.c">a</a>`,

		"**注意：**请先备份。これは**「重要」**です。": "<b>注意：</b>请先备份。これは<b>「重要」</b>です。",
		"API**（旧）**v2 的":       "API<b>（旧）</b>v2 的",
		"**注意：**Back up":       "<b>注意：</b>Back up",
		"他说**“好”**就走了，*（真的）*吗": "他说<b>“好”</b>就走了，<i>（真的）</i>吗",
		"**`make`**を実行":        "<b><code>make</code></b>を実行",
		"**테스트(test)**를 한다":    "<b>테스트(test)</b>를 한다",
		"~~旧的。~~新的__注意：__请":    "<s>旧的。</s>新的__注意：__请",
		"__注意：__请 文件_名_称":      "<b>注意：</b>请 文件_名_称",
		"这是：*重点*和**重点**内容":     "这是：<i>重点</i>和<b>重点</b>内容",
	} {
		if got := short.Replace(inlineHTML(t, source)); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

func TestAPipeInACellIsStillEscaped(t *testing.T) {
	if got := toHTML(t, "| a |\n|-|\n| \\d\\|\\. |"); !strings.Contains(got, `<td>\d|\.</td>`) {
		t.Errorf("got %s", got)
	}
}

func TestImagesAreListedOnceEach(t *testing.T) {
	got := md.Images("![a](a\\_1.png) `![b](b.png)` [c](c.png) ![d][D] ![a](a\\_1.png) ![e](<e f.png>)\n\n```\n![g](g.png)\n```\n\n[d]: d.png")
	if want := []string{"a_1.png", "d.png", "e f.png"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
