package approval

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// assents are the phrases that agree, and the courtesies that go with them. They are written as
// isAssent reads words: in lower case, with no spaces or punctuation. To take other words for an
// assent only leaves a card open, while to miss one denies it, so the list is generous.
const assents = `
	y+ ye+s+ yea+h* yep+ yup+ ya+h? aye k+ ok+ okay+ okey oki sure surething fine alright allright right correct
	go goahead goon goforit proceed continue carryon doit dothat doso do runit run shipit sendit letsgo letsdoit
	allow allowed approve approved accept accepted agree agreed confirm confirmed granted lgtm sgtm affirmative
	good great perfect cool nice looks sounds works forme tome absolutely definitely certainly ofcourse
	whynot noproblem byallmeans feelfree youcan youmay
	please pls plz thanks thankyou thx ty i it its that thats this is all just now then and ahead
	s[ií] vale claro dale adelante hazlo deacuerdo porfavor gracias sim pode obrigad[oa] certo vabene vai perfavore grazie
	oui ouais daccord vasy allezy silteplaît silteplait silvousplaît stp svp merci
	ja jawohl klar gerne? mach(das|es)? weiter bitte danke prima graag tak dobrze proszę ano evet tamam lütfen iya boleh
	да ага ок окей хорошо давай конечно разрешаю пожалуйста спасибо так добре ναι
	نعم أجل اجل [اأ]يو[ةها] حسنا تمام موافق منفضلك شكرا بله [آا]ره باشه כן בסדר हाँ हां जी ठीकहै
	是 对 對 好 行 嗯 可以 同意 允许 允許 继续 繼續 没问题 沒問題 的 吧 啊 请 請 谢谢 謝謝
	はい うん ええ いいよ いいです どうぞ お願いします おねがいします 了解 네 예 응 좋아요? 그래요?
	👍 👌 ✅ ✔ ☑ 🆗 🙏 🙂 😊 💯 🚀 \+1`

var onlyAssents = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join(strings.Fields(assents), "|") + `)+$`)
})

// isAssent says whether words do no more than agree, as "Yes, please!" does and "yes, but not there" does not.
func isAssent(words string) bool {
	const skinTones, tanwin = "🏻🏼🏽🏾🏿", '\u064b'
	bare := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.P, unicode.Cf, unicode.Variation_Selector) || strings.ContainsRune(skinTones, r) || r == tanwin {
			return -1
		}
		return unicode.ToLower(r)
	}, words)
	return onlyAssents().MatchString(bare)
}
