package outbox

import "conduit/conduit/md"

// Page is the part of a list that one message shows.
type Page struct {
	Number, Count int // which page it is, from zero, and how many there are
	From, To      int // the indexes of its first item and of the one after its last
}

// Paginate finds a page of a list. It takes any number, as a button may be stale.
func Paginate(items, size, number int) Page {
	count := max((items+size-1)/size, 1)
	number = min(max(number, 0), count-1)
	return Page{Number: number, Count: count, From: number * size, To: min((number+1)*size, items)}
}

// Label goes after the list's heading. It is empty if there is only one page.
func (p Page) Label() md.Doc {
	if p.Count == 1 {
		return md.Doc{}
	}
	return md.Format(" · page %d of %d", p.Number+1, p.Count)
}

// Buttons lead to the pages on either side. route gives the Route that shows a page.
func (p Page) Buttons(route func(number int) string) [][]Button {
	var previous, next string
	if p.Number > 0 {
		previous = route(p.Number - 1)
	}
	if p.Number < p.Count-1 {
		next = route(p.Number + 1)
	}
	return PageButtons(previous, next)
}

// PageButtons is Page.Buttons for a list whose length is not known. An empty route gets no button.
func PageButtons(previous, next string) [][]Button {
	var row []Button
	if previous != "" {
		row = append(row, Button{Label: md.Text("⬅️ Previous"), Route: previous})
	}
	if next != "" {
		row = append(row, Button{Label: md.Text("➡️ Next"), Route: next})
	}
	return Row(row...)
}
