import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** All public IPv6 addresses are in here. The library also calls the unassigned rest "unicast". */
const globalUnicast = ipaddr.parseCIDR('2000::/3');

/** Whether the text is an IP address or a subnet such as `10.20.0.0/16`. */
export function isAddressOrSubnet(text: string): boolean {
  return isIP(text.replace(/\/\d+$/, '')) !== 0 && (ipaddr.isValid(text) || ipaddr.isValidCIDR(text));
}

/** Whether a gateway may connect to an IP address: it is public, or within what an administrator listed. */
export function mayConnect(text: string, listed: readonly string[]): boolean {
  if (isIP(text) === 0 || !ipaddr.isValid(text)) return false;
  // An IPv4-mapped address reaches the IPv4 address that it holds.
  const address = ipaddr.process(text);
  return isPublic(address) || listed.some((entry) => isWithin(address, subnetOf(entry)));
}

function isPublic(address: Address): boolean {
  return address.range() === 'unicast' && (address.kind() === 'ipv4' || isWithin(address, globalUnicast));
}

function subnetOf(entry: string): [Address, number] {
  if (entry.includes('/')) return ipaddr.parseCIDR(entry);
  const address = ipaddr.process(entry);
  return [address, address.toByteArray().length * 8];
}

function isWithin(address: Address, [network, bits]: [Address, number]): boolean {
  return address.kind() === network.kind() && address.match(network, bits);
}
