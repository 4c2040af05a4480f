package secret

import "fmt"

// Settings returns a copy of a server's settings in which each secret is masked, and a mask that knows them.
func Settings(settings map[string]any) (masked map[string]any, m Mask) {
	if settings == nil {
		return nil, m
	}
	masked = map[string]any{}
	for name, value := range settings {
		masked[name] = m.take(name, value)
	}
	return masked, m
}

// take learns the secrets in a setting, and returns its value without them.
func (m *Mask) take(name string, value any) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case map[string]any:
		masked, inner := Settings(value)
		*m = m.And(inner)
		return masked
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = m.take(name, item)
		}
		return masked
	}
	text := fmt.Sprint(value)
	if atEnd, _ := suggests(name); atEnd {
		*m = m.With(text)
		return Masked
	}
	if values := valuesIn(text); values != nil {
		*m = m.With(values...)
		return Mask{}.Hide(text)
	}
	return value
}
