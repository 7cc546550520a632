// Command kfake serves franz-go's fake cluster as one node with a data folder, for the benchmark.
package main

import (
	"crypto/tls"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/twmb/franz-go/pkg/kfake"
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

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	<-stop
}
