import { MiB } from '../../sdk/protocol/limits.js';

const budgetBytes = 128 * MiB;

export interface Tenant {
  /** When a receiver last took something from it. */
  readonly servedAt: number;
  /** Gives everything back to RabbitMQ. */
  evict(): void;
}

/** The memory that all of a gateway's consumers share. When it is spent, those with the slowest receivers make room. */
export class Budget {
  private readonly tenants = new Map<Tenant, number>();
  private used = 0;

  /** Records how many bytes a tenant holds now. That tenant itself is not evicted. */
  set(tenant: Tenant, bytes: number): void {
    const growth = bytes - (this.tenants.get(tenant) ?? 0);
    this.used += growth;
    if (bytes > 0) this.tenants.set(tenant, bytes);
    else this.tenants.delete(tenant);
    if (growth <= 0 || this.used <= budgetBytes) return;
    const others = [...this.tenants.keys()].filter((other) => other !== tenant);
    for (const other of others.sort((a, b) => a.servedAt - b.servedAt)) {
      if (this.used > budgetBytes) other.evict();
    }
  }
}
