package rabbitmq

import (
	"context"

	"github.com/brokerlab/brokerlab/drivers/rabbitmq/internal/definitions"
)

func (s *session) Export(ctx context.Context) ([]byte, error) {
	export, err := s.api.Definitions(ctx)
	if err != nil {
		return nil, err
	}
	bindings, err := s.api.Bindings(ctx)
	if err != nil {
		return nil, err
	}
	var sources []string
	for _, b := range bindings {
		sources = append(sources, b.Source)
	}
	return definitions.Declared(export, sources)
}
