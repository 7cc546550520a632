// Command kfake serves franz-go's fake cluster as one node with a data folder, for the benchmark.
package main

import (
	"crypto/tls"
	"encoding/binary"
	"flag"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func main() {
	port := flag.Int("port", 9092, "the port to listen on")
	data := flag.String("data", "", "the data folder")
	cert := flag.String("cert", "", "a certificate, which turns SASL_SSL on")
	key := flag.String("key", "", "the certificate's key")
	user := flag.String("user", "", "the user for SASL PLAIN")
	password := flag.String("password", "", "the user's password")
	flag.Parse()

	options := []kfake.Opt{kfake.NumBrokers(1), kfake.Ports(*port), kfake.DataDir(*data)}
	if *cert != "" {
		pair, err := tls.LoadX509KeyPair(*cert, *key)
		if err != nil {
			log.Fatal(err)
		}
		options = append(options,
			kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}}),
			kfake.EnableSASL(),
			kfake.Superuser("PLAIN", *user, *password))
	}
	cluster, err := kfake.NewCluster(options...)
	if err != nil {
		log.Fatal(err)
	}
	defer cluster.Close()
	if *cert != "" {
		if err := advertiseOldHandshake(cluster); err != nil {
			log.Fatal(err)
		}
	}

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	<-stop
}

// librdkafka logs in only where SaslHandshake 0 is advertised, though it then speaks version 1.
func advertiseOldHandshake(cluster *kfake.Cluster) error {
	keys, err := advertisedKeys()
	if err != nil {
		return err
	}
	for i := range keys {
		if keys[i].ApiKey == kmsg.SASLHandshake.Int16() {
			keys[i].MinVersion = 0
		}
	}
	cluster.ControlKey(kmsg.ApiVersions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.ApiVersionsResponse)
		response.ApiKeys = keys
		return response, nil, true
	})
	return nil
}

// advertisedKeys asks a kfake of its own what it serves.
func advertisedKeys() ([]kmsg.ApiVersionsResponseApiKey, error) {
	plain, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	connection, err := net.Dial("tcp", plain.ListenAddrs()[0])
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	request := kmsg.NewPtrApiVersionsRequest()
	if _, err := connection.Write(kmsg.NewRequestFormatter().AppendRequest(nil, request, 0)); err != nil {
		return nil, err
	}
	var header struct{ Size, CorrelationID int32 }
	if err := binary.Read(connection, binary.BigEndian, &header); err != nil {
		return nil, err
	}
	body := make([]byte, header.Size-4)
	if _, err := io.ReadFull(connection, body); err != nil {
		return nil, err
	}
	response := kmsg.NewPtrApiVersionsResponse()
	err = response.ReadFrom(body)
	return response.ApiKeys, err
}
