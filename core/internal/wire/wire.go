// Package wire is the gRPC protocol between evpipe and its plugins, generated
// from proto/plugin.proto.
package wire

//go:generate protoc -I ../../../proto --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative plugin.proto

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

// The kinds of component.
const (
	Importer = "importer"
	Checker  = "checker"
	Exporter = "exporter"
)

// MaxMessageSize replaces gRPC's 4 MiB, which a long list of files would pass.
const MaxMessageSize = 256 << 20

// Handshake keeps a person from running a plugin by mistake. It secures nothing.
var Handshake = plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "EVPIPE_PLUGIN", MagicCookieValue: "evpipe.plugin.v1"}

// ServiceName is the key of the one entry in Plugins.
const ServiceName = "plugin"

// Plugins returns what go-plugin serves or dials. The host passes nil.
func Plugins(server PluginServer) plugin.PluginSet {
	return plugin.PluginSet{ServiceName: &service{server: server}}
}

type service struct {
	plugin.NetRPCUnsupportedPlugin
	server PluginServer
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	RegisterPluginServer(server, s.server)
	return nil
}

func (s *service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return NewPluginClient(conn), nil
}

// The variables that every plugin gets, and passes on to the programs that it runs.
var (
	Inherited = []string{
		"PATH", "HOME", "LANG", "GOMAXPROCS",
		"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", // on Windows
	}
	TempVariables = []string{"TMPDIR", "TMP", "TEMP"}
)
