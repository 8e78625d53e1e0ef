//go:build e2e

package rig

import (
	"maps"
	"strconv"
	"strings"
)

const controllerID = "100"

func (k *Kafka) brokerProperties(broker *Broker, options KafkaOptions, quorum string) map[string]string {
	var listeners []string
	for name, addr := range broker.Addrs {
		listeners = append(listeners, name+"://"+addr)
	}
	id, advertised := strconv.Itoa(int(broker.ID)), strings.Join(listeners, ",")
	properties := map[string]string{
		"listeners":                  advertised,
		"advertised.listeners":       advertised,
		"inter.broker.listener.name": Plaintext,
	}
	switch {
	case !k.AtLeast(3, 0):
		properties["broker.id"] = id
		properties["zookeeper.connect"] = quorum
		properties["zookeeper.session.timeout.ms"] = "18000"
	case options.Brokers == 1:
		properties["node.id"] = id
		properties["process.roles"] = "broker,controller"
		properties["controller.quorum.voters"] = id + "@" + quorum
		properties["listeners"] += ",CONTROLLER://" + quorum
	default:
		properties["node.id"] = id
		properties["process.roles"] = "broker"
		properties["controller.quorum.voters"] = controllerID + "@" + quorum
	}
	return k.withCommonProperties(properties, options)
}

func (k *Kafka) controllerProperties(options KafkaOptions, quorum string) map[string]string {
	return k.withCommonProperties(map[string]string{
		"node.id":                  controllerID,
		"process.roles":            "controller",
		"controller.quorum.voters": controllerID + "@" + quorum,
		"listeners":                "CONTROLLER://" + quorum,
	}, options)
}

func (k *Kafka) withCommonProperties(properties map[string]string, options KafkaOptions) map[string]string {
	protocols := []string{"CONTROLLER:PLAINTEXT", Plaintext + ":PLAINTEXT"}
	for name, protocol := range options.Listeners {
		protocols = append(protocols, name+":"+protocol)
	}
	properties["listener.security.protocol.map"] = strings.Join(protocols, ",")

	replicas := strconv.Itoa(min(options.Brokers, 3))
	for _, topic := range []string{"offsets.topic", "transaction.state.log", "share.coordinator.state.topic"} {
		properties[topic+".num.partitions"] = strconv.Itoa(options.Brokers)
		properties[topic+".replication.factor"] = replicas
	}
	maps.Copy(properties, map[string]string{
		"default.replication.factor":            replicas,
		"transaction.state.log.min.isr":         "1",
		"share.coordinator.state.topic.min.isr": "1",
		"group.initial.rebalance.delay.ms":      "0",
		"log.cleaner.dedupe.buffer.size":        "4194304",
		"log.index.size.max.bytes":              "65536",
		"background.threads":                    "2",
		"num.io.threads":                        "4",
		"num.network.threads":                   "2",
	})
	authorizer := "kafka.security.authorizer.AclAuthorizer"
	if k.AtLeast(3, 0) {
		properties["controller.listener.names"] = "CONTROLLER"
		authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
	}
	if options.ACLs {
		properties["authorizer.class.name"] = authorizer
	}
	maps.Copy(properties, options.Properties)
	return properties
}
