package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gputally/gputally/internal/fleet"
)

// Limits on one node, far above any machine, so that a wrong number costs no memory.
const (
	maxCards = 256
	maxUnits = 1 << 16
)

// Nodes are read through View.Nodes.
var Nodes = &Kind{
	Source: fleet.SourceKubernetes, Kind: "Node", Resource: "nodes", Versions: []string{"v1"},
	Convert: fromJSON(convertNode), convertProto: fromProto(convertNode), essential: true,
}

// node is a node as far as its own object tells.
type node struct {
	fleet.Node
	capacity fleet.Resources
	// dormant are the cards of a vGPU plugin that advertises nothing any more.
	// They count only while a pod still holds a slot of them.
	dormant []fleet.VGPUCard
	bound   []**fleet.Pod // in a view, the places of its pods among all
}

func convertNode(object *corev1.Node) (any, error) {
	n := &node{Node: fleet.Node{
		Name:        object.Name,
		Labels:      nilIfEmpty(object.Labels),
		Cordoned:    object.Spec.Unschedulable,
		Allocatable: ResourcesOf(object.Status.Allocatable),
		Domain:      object.Name,
	}, capacity: ResourcesOf(object.Status.Capacity)}
	n.defaultResources()
	for _, taint := range object.Spec.Taints {
		taint.TimeAdded = nil
		n.Taints = append(n.Taints, taint)
	}
	n.Ready = slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})

	flaw := n.dropAbsurdResources()
	n.readLabels()
	flaw = errors.Join(flaw, n.readVGPUCards(object.Annotations), n.readOffers())
	n.discountVGPUCards()
	return n, flaw
}

func (n *node) readOffers() (flaw error) {
	for _, resource := range slices.Sorted(maps.Keys(n.capacity)) {
		if !n.isOffered(resource) || n.capacity[resource] == 0 {
			continue
		}
		offer := n.offerOf(resource)
		cards := ceilDiv(offer.Capacity, offer.Replicas)
		if offer.Profile.IsMIG() {
			cards = ceilDiv(cards, instancesPerCard(n.Model, offer.Profile))
		}
		if cards > maxCards {
			flaw = fmt.Errorf("its %s would be %d cards, and the limit is %d; if they are replicas, label the node with GPU Feature Discovery", resource, cards, maxCards)
			n.drop(resource)
			continue
		}
		n.Offers = append(n.Offers, offer)
	}
	return flaw
}

func (n *node) drop(resource string) {
	delete(n.capacity, resource)
	delete(n.Allocatable, resource)
}

// defaultResources fills in what a hand-written node leaves out.
func (n *node) defaultResources() {
	if len(n.Allocatable) == 0 {
		n.Allocatable = maps.Clone(n.capacity)
	}
	if len(n.capacity) == 0 {
		n.capacity = maps.Clone(n.Allocatable)
	}
}

func (n *node) dropAbsurdResources() error {
	var flaw error
	for _, resource := range slices.Sorted(maps.Keys(n.capacity)) {
		if amount := n.capacity[resource]; fleet.IsGPUResource(resource) && amount > maxUnits {
			flaw = fmt.Errorf("its capacity of %s is %d, and the limit is %d", resource, amount, maxUnits)
			n.drop(resource)
		}
	}
	return flaw
}

// addLingeringOffers lists what pods still hold of resources that the node no longer advertises.
func (n *node) addLingeringOffers() {
	for _, p := range n.Pods {
		if p.Shape.HostOnly || len(p.Slots) > 0 {
			continue
		}
		for resource := range p.Shape.Requests {
			if n.isOffered(resource) && !n.hasOffer(resource) {
				n.Offers = append(slices.Clip(n.Offers), n.offerOf(resource))
				slices.SortFunc(n.Offers, byResource)
			}
		}
	}
}

func (n *node) hasOffer(resource string) bool {
	return slices.ContainsFunc(n.Offers, func(o fleet.Offer) bool { return o.Resource == resource })
}
