package gates

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ec2ops/pulumi-ec2ops/provider/internal/awserr"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/check"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/op"
	"github.com/ec2ops/pulumi-ec2ops/provider/internal/ptr"
)

const (
	eksLocator        = "eks:"
	kubeconfigLocator = "kubeconfig"
	// drainAnnotation marks a node.
	drainAnnotation = "ec2ops/drain"
)

var kubernetesKind = kind{
	property: "kubernetes",
	isSet:    func(in Inputs) bool { return in.Kubernetes != nil },
	name:     func(in Inputs) string { return in.Kubernetes.name() },
	check:    func(c *check.Checker, in *Inputs) { in.Kubernetes.check(c) },
	isGate:   true,
	open: func(s settings) verifier {
		return &kubernetes{api: apiServer{RolloutKubernetes: *s.Kubernetes, aws: s.aws}, instances: s.instances, nodeNames: map[string]string{}}
	},
	locator: func(in Inputs) string {
		if cluster := in.Kubernetes.EksCluster; cluster != nil {
			return eksLocator + clusterRef(*cluster).name()
		}
		return kubeconfigLocator
	},
	locate: func(locator string) (*Inputs, error) {
		if name, ok := strings.CutPrefix(locator, eksLocator); ok {
			return &Inputs{Kubernetes: &RolloutKubernetes{EksCluster: &name}}, nil
		}
		if locator == kubeconfigLocator {
			return nil, errors.New("an interrupted update may have left nodes cordoned, and the program no longer has the kubeconfig that it used. " +
				"Put rollout.kubernetes back for one update; the nodes have the annotation " + drainAnnotation)
		}
		return nil, nil
	},
}

func (k *RolloutKubernetes) name() string {
	if name := clusterRef(ptr.Value(k.EksCluster)).name(); name != "" {
		return "EKS cluster " + name
	}
	return "Kubernetes"
}

func (k *RolloutKubernetes) check(c *check.Checker) {
	const at = "rollout.kubernetes"
	if !c.Known(at) {
		return
	}
	if strings.TrimSpace(ptr.Value(k.Kubeconfig)) == "" {
		k.Kubeconfig = nil
	}
	switch {
	case (k.EksCluster == nil) == (k.Kubeconfig == nil):
		c.Failf(at, "%s takes exactly one of eksCluster and kubeconfig", at)
	case k.EksCluster != nil && k.Context != nil:
		c.Failf(at+".context", "%s.context names a context of a kubeconfig, and eksCluster uses none; remove it", at)
	case k.EksCluster != nil:
		c.Matches(at+".eksCluster", k.EksCluster, clusterPattern("eks"), "the name or the ARN of an EKS cluster")
	default:
		if err := checkKubeconfig(*k.Kubeconfig, ptr.Value(k.Context)); err != nil {
			c.Failf(at+".kubeconfig", "%s.kubeconfig cannot be used: %v", at, err)
		}
	}
}

// kubernetes is the gate and the drain of a cluster's nodes.
type kubernetes struct {
	api       apiServer
	instances []string
	// nodeNames has the node that each instance was last seen as.
	nodeNames map[string]string
}

func (k *kubernetes) Name() string   { return k.api.name() }
func (*kubernetes) Reversible() bool { return true }

func (k *kubernetes) verify(ctx context.Context) error {
	if err := k.api.verifyAccess(ctx); err != nil || len(k.instances) == 0 {
		return err
	}
	nodes, err := k.nodesOf(ctx, k.instances)
	if err == nil && len(nodes) == 0 {
		op.Warnf(ctx, "no node of %s has the spec.providerID of one of the group's instances, so they are not drained there", k.Name())
	}
	return err
}

// instanceOf reads aws:///<zone>/<id>, or a shorter form of it.
func instanceOf(node *corev1.Node) string { return path.Base(node.Spec.ProviderID) }

// nodesOf lists every node, since providerID is no field selector, and keeps those of the instances.
func (k *kubernetes) nodesOf(ctx context.Context, ids []string) (map[string]*corev1.Node, error) {
	nodes := map[string]*corev1.Node{}
	for next, more := "", true; more; more = next != "" {
		var page corev1.NodeList
		if err := k.api.do(ctx, &page, func(c *rest.RESTClient) *rest.Request {
			return c.Get().Resource("nodes").Param("limit", "100").Param("continue", next)
		}); err != nil {
			return nil, fmt.Errorf("listing the nodes of %s: %w", k.Name(), err)
		}
		for _, node := range page.Items {
			// An instance that was renamed has left an older node behind.
			id := instanceOf(&node)
			if slices.Contains(ids, id) && (nodes[id] == nil || nodes[id].CreationTimestamp.Before(&node.CreationTimestamp)) {
				nodes[id], k.nodeNames[id] = &node, node.Name
			}
		}
		next = page.Continue
	}
	return nodes, nil
}

// nodeOf returns nil for an instance that is not a node.
func (k *kubernetes) nodeOf(ctx context.Context, id string) (*corev1.Node, error) {
	if name := k.nodeNames[id]; name != "" {
		var node corev1.Node
		err := k.api.do(ctx, &node, func(c *rest.RESTClient) *rest.Request { return c.Get().Resource("nodes").Name(name) })
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("reading node %s: %w", name, err)
		}
		// A name comes from an address, which another instance may have by now.
		if instanceOf(&node) == id {
			return &node, nil
		}
	}
	nodes, err := k.nodesOf(ctx, []string{id})
	return nodes[id], err
}

func readiness(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Message: "its kubelet has not reported yet"}
}

func (k *kubernetes) Check(ctx context.Context, instances []Instance) (map[string]Result, error) {
	nodes, err := k.nodesOf(ctx, idsOf(instances))
	if err != nil {
		return nil, err
	}
	results := map[string]Result{}
	for _, id := range idsOf(instances) {
		switch node := nodes[id]; {
		case node == nil:
			results[id] = Result{Reason: "not a node", Detail: "no node has this instance in spec.providerID. " +
				"Check the user data, the kubelet's log, and that the cluster admits the instance's role"}
		case readiness(node).Status != corev1.ConditionTrue:
			results[id] = Result{Reason: "NotReady", Detail: "node " + node.Name + ": " + readiness(node).Message}
		case node.Spec.Unschedulable:
			results[id] = Result{Reason: "SchedulingDisabled", Detail: "node " + node.Name + " is cordoned"}
		default:
			results[id] = ready
		}
	}
	return results, nil
}

func (k *kubernetes) Started(ctx context.Context, ids []string) ([]string, error) {
	nodes, err := k.nodesOf(ctx, ids)
	if err != nil && !awserr.NotFound(err) { // an EKS cluster that is gone has no drains
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		return nodes[id] == nil || nodes[id].Annotations[drainAnnotation] == ""
	}), nil
}

func (k *kubernetes) Drain(ctx context.Context, id string) (Progress, error) {
	node, err := k.nodeOf(ctx, id)
	if err != nil || node == nil {
		return Progress{Absent: true}, err
	}
	switch {
	case !node.Spec.Unschedulable:
		err = k.patch(ctx, node, new(markOurs), true)
	case node.Annotations[drainAnnotation] == "":
		err = k.patch(ctx, node, new(markTheirs), true)
	}
	if err != nil {
		return Progress{}, fmt.Errorf("cordoning node %s: %w", node.Name, err)
	}
	pods, err := k.evictPods(ctx, node)
	if err == nil && len(pods) == 0 && !node.Spec.Unschedulable {
		// The scheduler may be binding a pod that it placed before the cordon.
		return Progress{Remaining: "the scheduler to see that node " + node.Name + " is cordoned"}, nil
	}
	return Progress{Remaining: listFew(pods)}, err
}

func (k *kubernetes) Undo(ctx context.Context, id string) error {
	node, err := k.nodeOf(ctx, id)
	if err != nil || node == nil || node.Annotations[drainAnnotation] == "" {
		return err
	}
	staysCordoned := node.Spec.Unschedulable && node.Annotations[drainAnnotation] != markOurs
	if err := k.patch(ctx, node, nil, staysCordoned); err != nil {
		return fmt.Errorf("uncordoning node %s: %w", node.Name, err)
	}
	return nil
}

// patch writes the mark and the cordon together, so that a kill cannot part them. It fails if the
// node has changed since it was read, since the change may be somebody else's cordon.
func (k *kubernetes) patch(ctx context.Context, node *corev1.Node, mark *string, unschedulable bool) error {
	body, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"resourceVersion": node.ResourceVersion, "annotations": map[string]*string{drainAnnotation: mark}},
		"spec":     map[string]bool{"unschedulable": unschedulable},
	})
	if err != nil {
		return err
	}
	err = k.api.do(ctx, nil, func(c *rest.RESTClient) *rest.Request {
		return c.Patch(types.MergePatchType).Resource("nodes").Name(node.Name).Body(body)
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
