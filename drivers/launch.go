package drivers

// Recipe says how to get, start and check a broker's servers.
type Recipe interface{}
