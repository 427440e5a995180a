import { BlockList } from "node:net";
import type { Labels, Peer, Release, Selector } from "./kubernetes-chart.ts";

/** A pod, or something outside the cluster that has only an address. */
export type Host = { namespace?: string; labels?: Labels; ip?: string };

export const clusterDns = { namespace: "kube-system", labels: { "k8s-app": "kube-dns" } };

export function hostOf({ metadata, spec }: Release["workload"]): Host {
  return { namespace: metadata.namespace, labels: spec.template.metadata.labels };
}

export function selects({ matchLabels = {} }: Selector, labels: Labels = {}): boolean {
  return Object.entries(matchLabels).every(([key, value]) => labels[key] === value);
}

function isPeer({ ipBlock, namespaceSelector, podSelector = {} }: Peer, host: Host, home: string): boolean {
  if (ipBlock) {
    const [[network, bits], block] = [ipBlock.cidr.split("/"), new BlockList()];
    block.addSubnet(network!, Number(bits));
    return host.ip !== undefined && block.check(host.ip);
  }
  if (host.namespace === undefined || !selects(podSelector, host.labels)) return false;
  if (!namespaceSelector) return host.namespace === home;
  return selects(namespaceSelector, { "kubernetes.io/metadata.name": host.namespace });
}

/** Kubernetes' rule: at each end, either no policy selects the pod, or one that does allows the connection. */
export function admits(releases: Release[], from: Host, to: Host, port: number, protocol = "TCP"): boolean {
  const allows = (type: "Ingress" | "Egress", own: Host, other: Host) => {
    const policies = releases
      .flatMap((release) => release.all("NetworkPolicy"))
      .filter(({ metadata }) => metadata.namespace === own.namespace)
      .filter(({ spec }) => spec.policyTypes.includes(type) && selects(spec.podSelector, own.labels));
    const rules = policies.flatMap(({ spec }) => (type === "Ingress" ? spec.ingress : spec.egress) ?? []);
    const fitting = rules.filter((rule) => {
      const peers = (type === "Ingress" ? rule.from : rule.to) ?? [];
      return (
        (peers.length === 0 || peers.some((peer) => isPeer(peer, other, own.namespace!))) &&
        (!rule.ports?.length || rule.ports.some((each) => each.port === port && (each.protocol ?? "TCP") === protocol))
      );
    });
    return policies.length === 0 || fitting.length > 0;
  };
  return allows("Egress", from, to) && allows("Ingress", to, from);
}
