// Reads the page's data: report/html/endpoints.h and map.h describe it.
/* global LOOKS, figure, percent, signed */
/* exported Endpoints, Cells, factAt */
'use strict';

function factAt(column, id) {
    return column.values[column.of ? column.of[id] : 0];
}

// An id is an endpoint's number in the run, and a position its place along a map's side.
class Endpoints {
    constructor({host, device, order, racks}) {
        Object.assign(this, {order, racks, count: order.length, positions: [], hosts: []});
        this.host = id => factAt(host, id);
        this.device = id => factAt(device, id);
        order.forEach((id, position) => {
            this.positions[id] = position;
            if (!position || this.host(id) !== this.host(order[position - 1]))
                this.hosts.push({name: this.host(id), first: position});
            this.hosts[this.hosts.length - 1].end = position + 1;
        });
    }

    name(id) {
        return `${this.host(id)} ${this.device(id)}`.trim();
    }

    nameAt(position) {
        return this.name(this.order[position]);
    }
}

// One test's tiles, which lie row by row. A tile is a cell, or the worst of `pool` by `pool`.
class Cells {
    constructor(map, endpoints, shades) {
        Object.assign(this, {map, endpoints, shadeList: shades, pool: map.pool});
        this.isLatency = map.unit !== 'GB/s';
        this.isChange = !map.cohorts;
        const side = Math.ceil(endpoints.count / map.pool);
        this.columns = map.within ? this.wrapWidth() : side;
        this.rows = map.within ? Math.ceil(side / this.columns) : side;
    }

    // A test within endpoints is wrapped into rows of whole hosts, where hosts are alike.
    wrapWidth() {
        const {hosts, count} = this.endpoints;
        const unit = hosts.every(host => host.end - host.first === hosts[0].end) ? hosts[0].end : 1;
        return unit * Math.ceil(count / unit / Math.max(32, Math.sqrt(count)));
    }

    // This is put off until the map is first drawn.
    unpack() {
        if (this.shades)
            return;
        this.shades = this.numbersOf(this.map.shades);
        this.cohorts = this.map.cohort_of && this.numbersOf(this.map.cohort_of);
        this.figures = new Map(this.worst().map(cell => [cell.tile, cell]));
    }

    numbersOf(letters) {
        const numbers = new Uint8Array(this.rows * this.columns), numberOf = new Uint8Array(128);
        this.shadeList.forEach(({letter}, number) => numberOf[letter] = number);
        let end = 0;
        letters.split('!').forEach((piece, index) => {
            if (index % 2)
                numbers.fill(numbers[end - 1], end, end += Number(piece));
            else
                for (let i = 0; i < piece.length; i++)
                    numbers[end++] = numberOf[piece.charCodeAt(i)];
        });
        return numbers;
    }

    // The cells whose figures the page holds, the worst first.
    worst(most) {
        return this.map.figures.split(';', most).filter(Boolean).map(text => {
            const [src, dst, label, shade, value, uncertainty, reference] =
                text.split(',').map(parseFloat);
            return {src, dst, value, uncertainty, reference, tile: this.tileOf(src, dst),
                label: this.map.labels[label], shade: this.shadeList[shade]};
        });
    }

    tileOf(src, dst) {
        const along = id => Math.floor(this.endpoints.positions[id] / this.pool);
        return along(dst) + (this.map.within ? 0 : along(src) * this.columns);
    }

    placeOf(tile) {
        return {row: Math.floor(tile / this.columns), column: tile % this.columns};
    }

    shadeAt(tile) {
        return this.shadeList[this.shades[tile]];
    }

    cohortAt(tile) {
        return this.cohorts && !this.isChange ? this.map.cohorts[this.cohorts[tile]] : undefined;
    }

    ratioOf(loss) {
        return Math.exp(this.isLatency ? loss : -loss);
    }

    // Exact where the page holds it, else from the shade; NaN where there is none.
    valueAt(tile) {
        const cell = this.figures.get(tile), cohort = this.cohortAt(tile);
        if (cell)
            return cell.value;
        return cohort ? cohort.healthy * this.ratioOf(this.shadeAt(tile).loss) : NaN;
    }

    // What fits inside a tile.
    textAt(tile) {
        const cell = this.figures.get(tile);
        if (!cell)
            return '';
        return this.isChange ? signed(cell.value / cell.reference - 1) : figure(cell.value);
    }

    nameOf({src, dst}) {
        const name = id => this.endpoints.name(id);
        return this.map.within ? name(src) : `${name(src)} → ${name(dst)}`;
    }

    nameAt(tile) {
        const {endpoints, pool} = this, {row, column} = this.placeOf(tile);
        if (this.map.within)
            return tile < endpoints.count ? endpoints.nameAt(tile) : '';
        const last = index => Math.min((index + 1) * pool, endpoints.count) - 1;
        return [row, column].map(index => endpoints.nameAt(index * pool) +
            (pool > 1 ? ` … ${endpoints.nameAt(last(index))}` : '')).join(' → ');
    }

    // As in "5.0% below its like".
    relation(ratio) {
        return Number.isFinite(ratio) ? `${percent(ratio - 1)} ${ratio < 1 ? 'below' : 'above'} ` +
            (this.isChange ? 'the earlier run' : 'its like') : '';
    }

    count(isWanted) {
        return Object.entries(this.map.looks).reduce(
            (sum, [look, count]) => sum + (isWanted(LOOKS[look], look) ? count : 0), 0);
    }
}
