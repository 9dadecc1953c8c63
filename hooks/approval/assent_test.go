package approval

import "testing"

func TestOnlyWordsThatDoNoMoreThanAgreeAreAnAssent(t *testing.T) {
	for _, words := range []string{
		"yes please", "Y", " Yes, please! ", "OK.", "ok, go ahead", "Looks good to me", "that’s fine, thanks", "yesss", "+1", "👍🏽", "✔️", "allow",
		"Sí, por favor", "d'accord", "Ja, bitte", "Да, давай", "نعم", "حسناً", "好的。", "はい、お願いします", "\u200fyes",
	} {
		if !isAssent(words) {
			t.Errorf("%q is no assent", words)
		}
	}
	for _, words := range []string{
		"", "…", "no", "No thanks", "not ok", "don't", "deny", "stop", "wait", "skip it", "kill it", "👎", "-1", "❌ ok", "yes, but only in staging",
		"ok use make instead", "нет", "لا", "不好", "不可以", "いいえ",
	} {
		if isAssent(words) {
			t.Errorf("%q is an assent", words)
		}
	}
}
