package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// The usage windows that cover every model.
const (
	WindowFiveHour = "five_hour"
	WindowWeek     = "seven_day"
	WindowExtra    = "overage" // the cap on paid extra usage
)

// RateLimit reports on a subscription's usage window.
type RateLimit struct {
	Status      string   `json:"status"`
	Window      string   `json:"rateLimitType"`
	ResetsAt    int64    `json:"resetsAt"` // Unix seconds, or zero
	Utilization *float64 `json:"utilization,omitempty"`
}

// The statuses of a RateLimit.
const (
	LimitFar     = "allowed"
	LimitNear    = "allowed_warning"
	LimitReached = "rejected"
	// LimitCovered is Conduit's word for a limit that is reached, past which extra usage is being paid for.
	LimitCovered = "covered"
)

// PlanUsage is an event that reports on each of a subscription's windows that the API has named.
type PlanUsage struct{ Windows []RateLimit }

// Name is the window's name for people, such as "weekly Opus limit".
func (l RateLimit) Name() string {
	switch l.Window {
	case WindowFiveHour:
		return "5-hour limit"
	case WindowWeek:
		return "weekly limit"
	case WindowExtra:
		return "extra usage limit"
	case "seven_day_overage_included":
		return "weekly limit for the largest models"
	}
	if model, ok := strings.CutPrefix(l.Window, WindowWeek+"_"); ok && model != "" {
		return "weekly " + strings.ToUpper(model[:1]) + strings.ReplaceAll(model[1:], "_", " ") + " limit"
	}
	return strings.ReplaceAll(l.Window, "_", " ") + " limit"
}

// wireLimit is the window that matters most just now, with the figures of the others.
type wireLimit struct {
	RateLimit
	ExtraStatus string               `json:"overageStatus"`
	Windows     map[string]RateLimit `json:"unifiedWindows"`
}

func (l wireLimit) isCovered() bool {
	return l.Status == LimitReached && (l.ExtraStatus == LimitFar || l.ExtraStatus == LimitNear)
}

func readPlanUsage(line []byte) (usage PlanUsage) {
	var event struct {
		Limit wireLimit `json:"rate_limit_info"`
	}
	_ = json.Unmarshal(line, &event) // What is missing or has another type stays unknown.
	limit := event.Limit
	for _, name := range slices.Sorted(maps.Keys(limit.Windows)) {
		if window := limit.Windows[name]; name != limit.Window {
			window.Window, window.Status = name, LimitFar
			usage.Windows = append(usage.Windows, window)
		}
	}
	if limit.Window == "" {
		return usage
	}
	if limit.isCovered() {
		limit.Status = LimitCovered
	}
	figures := limit.Windows[limit.Window]
	limit.Utilization, limit.ResetsAt = cmp.Or(figures.Utilization, limit.Utilization), cmp.Or(limit.ResetsAt, figures.ResetsAt)
	usage.Windows = append(usage.Windows, limit.RateLimit)
	return usage
}
