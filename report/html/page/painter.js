// Draws the part of a map that is in view.
/* global LOOKS, plain, inkOn */
/* exported Painter */
'use strict';

const PLOT = 560, LONGEST_LABEL = 130, LABEL_HEIGHT = 13, RIM = 22;
const FONT = '11px system-ui, sans-serif', INK = '#16202a', BLAME = '#a3140b';
const MOST_RINGS = 40;
const PIXEL_RATIO = 2; // for print too

function blankCanvas(width, height) {
    return Object.assign(document.createElement('canvas'), {width, height});
}

// A PDF would keep the small image, and some viewers blur one that they enlarge.
function enlarged(image, width, height) {
    const small = blankCanvas(image.width, image.height), large = blankCanvas(width, height);
    small.getContext('2d').putImageData(image, 0, 0);
    const pen = large.getContext('2d');
    pen.imageSmoothingEnabled = false;
    pen.drawImage(small, 0, 0, large.width, large.height);
    return large;
}

// A view is {row, column, rows, columns}, in tiles. Where tiles would be too small to see, they are
// drawn in blocks, and a block shows its worst tile.
class Painter {
    // `blame` is {parts, tiles}: the endpoints and hosts that faults name, and their links.
    constructor(canvas, cells, blame) {
        Object.assign(this, {canvas, cells, blame, pen: canvas.getContext('2d')});
        const {endpoints, map} = cells;
        this.pen.font = `bold ${FONT}`;
        const longest = endpoints.order.map(id => plain(endpoints.name(id)))
            .reduce((a, b) => b.length >= a.length ? b : a, '');
        this.margin = Math.min(this.pen.measureText(longest).width, LONGEST_LABEL);
        // Scattered cells need more room to be seen than a row of them does.
        this.smallestBlock = cells.count(() => true) < endpoints.count ** 2 / 4 ? 4 : 2;
        this.left = this.margin + 34;
        this.top = map.within ? 30 : this.left;
        this.width = Math.min(PLOT, Math.max(54 * cells.columns, 160));
        this.height = map.within ? Math.min(PLOT, 26 * cells.rows) : this.width;
        this.size = {width: this.left + this.width + RIM, height: this.top + this.height + 14};
        canvas.width = canvas.height = 0;
        canvas.style.width = `${this.size.width}px`;
        canvas.style.aspectRatio = `${this.size.width} / ${this.size.height}`;
    }

    x(column) {
        return this.left + (column - this.view.column) * this.tileWidth;
    }

    y(row) {
        return this.top + (row - this.view.row) * this.tileHeight;
    }

    setView(view) {
        this.view = view;
        this.tileWidth = this.width / view.columns;
        this.tileHeight = this.height / view.rows;
        const smaller = Math.min(this.tileWidth, this.tileHeight);
        this.block = 2 ** Math.max(0, Math.ceil(Math.log2(this.smallestBlock / smaller)));
        this.blockSize = this.block * smaller;
    }

    // The worst tile of the block that holds this place.
    pick({row, column}) {
        const {view, block, cells: {shades, columns}} = this;
        const top = row - (row - view.row) % block, left = column - (column - view.column) % block;
        const bottom = Math.min(top + block, view.row + view.rows);
        const width = Math.min(block, view.column + view.columns - left);
        let worst = top * columns + left;
        for (let first = worst; first < bottom * columns; first += columns)
            for (let tile = first; tile < first + width; tile++)
                if (shades[tile] > shades[worst])
                    worst = tile;
        return worst;
    }

    paint(colourAt) {
        const {canvas, pen} = this;
        canvas.width = PIXEL_RATIO * this.size.width;
        canvas.height = PIXEL_RATIO * this.size.height;
        pen.scale(PIXEL_RATIO, PIXEL_RATIO);
        pen.font = FONT;
        pen.textBaseline = 'middle';
        pen.save();
        pen.beginPath();
        pen.rect(this.left, this.top, this.width, this.height);
        pen.clip();
        const marked = this.paintBlocks(colourAt);
        this.paintMarks(marked, colourAt);
        this.paintBoundaries();
        pen.restore();
        pen.strokeStyle = '#8794a0';
        pen.strokeRect(this.left, this.top, this.width, this.height);
        this.paintRings(marked);
        this.paintAxes();
    }

    // Returns the blocks that need a mark or have room for a figure.
    paintBlocks(colourAt) {
        const {view, block, pen, cells} = this, marked = [];
        const image = new ImageData(Math.ceil(view.columns / block), Math.ceil(view.rows / block));
        let byte = 0;
        for (let row = view.row; row < view.row + view.rows; row += block)
            for (let column = view.column; column < view.column + view.columns; column += block) {
                const tile = this.pick({row, column}), colour = colourAt(tile);
                for (let part = 0; part < 4; part++)
                    image.data[byte++] = part < 3 ? colour[part] : 255;
                const look = LOOKS[cells.shadeAt(tile).look];
                if (look.failed || (look.mark && this.blockSize >= 10) || this.tileWidth >= 42)
                    marked.push({tile, look, x: this.x(column), y: this.y(row)});
            }
        const width = image.width * block * this.tileWidth;
        const height = image.height * block * this.tileHeight;
        pen.drawImage(enlarged(image, PIXEL_RATIO * width, PIXEL_RATIO * height), this.left,
            this.top, width, height);
        return marked;
    }

    // Failed tiles that are too small for a letter are hatched.
    paintMarks(marked, colourAt) {
        const {pen} = this;
        const width = this.block * this.tileWidth, height = this.block * this.tileHeight;
        pen.textAlign = 'center';
        if (this.blockSize < 10)
            pen.fillStyle = this.hatching();
        for (const {tile, look, x, y} of marked) {
            if (this.blockSize < 10) {
                pen.fillRect(x, y, width, height);
                continue;
            }
            pen.font = `${look.mark ? 'bold ' : ''}${FONT}`;
            pen.fillStyle = inkOn(colourAt(tile));
            pen.fillText(look.mark || this.cells.textAt(tile), x + width / 2, y + height / 2 + 1);
        }
    }

    hatching() {
        const square = blankCanvas(5, 5);
        const pen = square.getContext('2d');
        pen.fillStyle = '#fff';
        for (let i = 0; i < 5; i++)
            pen.fillRect(i, 4 - i, 1, 1);
        return this.pen.createPattern(square, 'repeat');
    }

    // Across the plot, both ways, at each of these rows and columns.
    rule(rows, columns, colour, lineWidth) {
        const {pen} = this;
        pen.fillStyle = colour;
        for (const row of rows)
            pen.fillRect(this.left, this.y(row) - lineWidth / 2, this.width, lineWidth);
        for (const column of columns)
            pen.fillRect(this.x(column) - lineWidth / 2, this.top, lineWidth, this.height);
    }

    paintBoundaries() {
        const {view, cells: {endpoints: {hosts, racks, count}, pool, map}} = this;
        const each = (first, length) => Array.from({length}, (_, i) => first + i);
        if (Math.min(this.tileWidth, this.tileHeight) >= 12)
            this.rule(each(view.row, view.rows), each(view.column, view.columns), '#fff', 1);
        if (map.within)
            return;
        const spacing = parts => this.tileWidth * count / pool / parts.length;
        const between = (parts, ...style) => {
            const edges = [...new Set(parts.flatMap(part => [part.first / pool, part.end / pool]))];
            if (parts.length > 1 && spacing(parts) >= 8)
                this.rule(edges, edges, ...style);
        };
        if (hosts.length < count)
            between(hosts, this.tileWidth >= 12 ? '#7d8b98' : '#7d8b9899', 1);
        between(racks, ...spacing(racks) < 70 ? ['#3c4a5788', 1] : ['#3c4a57', 2]);
    }

    // A lone bad link is a speck on a large map, so it gets a ring.
    paintRings(marked) {
        const {pen, cells, view} = this, radius = this.blockSize / 2 + 6;
        const failed = marked.filter(({look}) => look.failed).map(({tile}) => tile);
        const tiles = [this.blame.tiles, failed].filter(some => some.length <= MOST_RINGS).flat();
        pen.strokeStyle = BLAME;
        pen.lineWidth = 1.5;
        for (const {row, column} of this.blockSize < 16 ? tiles.map(t => cells.placeOf(t)) : []) {
            if (row < view.row || row >= view.row + view.rows || column < view.column ||
                column >= view.column + view.columns)
                continue;
            pen.beginPath();
            pen.arc(this.x(column + 0.5), this.y(row + 0.5), radius, 0, 2 * Math.PI);
            pen.stroke();
        }
    }

    // Labels as {text, at, blamed}, with `at` in tiles. Earlier ones win where they collide.
    pairLabels(way) {
        const {endpoints, pool} = this.cells, isRoomy = this.tileHeight / pool >= LABEL_HEIGHT;
        const own = id => ({text: endpoints.name(id), at: (endpoints.positions[id] + 0.5) / pool});
        const blamed = this.blame.parts.filter(part => part.direction !== way)
            .flatMap(({ids}) => ids.length === 1 || isRoomy ? ids.map(own) :
                {text: endpoints.host(ids[0]), at: own(ids[0]).at + (ids.length - 1) / 2 / pool});
        return [...blamed.map(label => ({...label, blamed: true})),
            ...isRoomy ? endpoints.order.map(own) : endpoints.hosts.map(
                host => ({text: host.name, at: (host.first + host.end) / 2 / pool}))];
    }

    // Draws along the y axis, ending at x = 0. `place` turns tiles into a distance along it.
    paintLabels(labels, place, length, sign) {
        const {pen} = this, taken = [];
        pen.textAlign = sign > 0 ? 'left' : 'right';
        for (const {text, at, blamed} of labels) {
            const y = place(at);
            if (y < 0 || y > length || taken.some(was => Math.abs(was - y) < LABEL_HEIGHT - 0.01))
                continue;
            taken.push(y);
            pen.font = `${blamed ? 'bold ' : ''}${FONT}`;
            pen.fillStyle = blamed ? BLAME : '#44515d';
            pen.fillText(this.shortened(text, this.margin), sign * 11, y);
            pen.beginPath();
            if (blamed)
                [[1, 0], [8, -4], [8, 4]].forEach(([x, dy]) => pen.lineTo(sign * x, y + dy));
            else
                pen.rect(0, y - 0.25, sign * 4, 0.5);
            pen.fill();
        }
    }

    // Hosts are numbered at the end, so a long name loses its domain and then its start.
    shortened(text, room) {
        const fits = shown => this.pen.measureText(shown).width <= room + 0.5;
        let shown = plain(text);
        if (!fits(shown))
            shown = shown.replace(/\.[a-z][\w.-]*/i, '').slice(-64);
        while (shown.length > 2 && !fits(shown))
            shown = `…${shown.slice(2)}`;
        return shown;
    }

    // Runs `draw` with the origin moved, and turned anticlockwise by quarters.
    within(x, y, quarters, draw) {
        const {pen} = this;
        pen.save();
        pen.translate(x, y);
        pen.rotate(-quarters * Math.PI / 2);
        draw();
        pen.restore();
    }

    caption(text, x, y, quarters, room) {
        Object.assign(this.pen, {textAlign: 'center', fillStyle: INK, font: `bold ${FONT}`});
        this.within(x, y, quarters, () => this.pen.fillText(this.shortened(text, room), 0, 0));
    }

    paintAxes() {
        const {left, top, width, height, cells} = this, {endpoints, columns, pool} = cells;
        const down = labels => this.within(left, top, 0,
            () => this.paintLabels(labels, at => this.y(at) - top, height, -1));
        if (cells.map.within) {
            const isByHost = columns === endpoints.hosts[0].end;
            const nameOf = id => isByHost ? endpoints.host(id) : endpoints.name(id);
            down(Array.from({length: cells.rows},
                (_, row) => ({at: row + 0.5, text: nameOf(endpoints.order[row * columns])})));
            for (let i = 0; i < this.view.columns && this.tileWidth >= 30; i++) {
                const column = this.view.column + i;
                this.caption(isByHost ? endpoints.device(endpoints.order[column]) : `+${column}`,
                    this.x(column + 0.5), top - 10, 0, this.tileWidth);
            }
            return;
        }
        down(this.pairLabels('rx'));
        this.within(left, top, 1,
            () => this.paintLabels(this.pairLabels('tx'), at => this.x(at) - left, width, 1));
        this.caption('receiver', left + width / 2, 8, 0, width);
        this.caption('sender', 8, top + height / 2, 1, height);
        for (const rack of endpoints.racks) {
            const from = Math.max(this.y(rack.first / pool), top);
            const to = Math.min(this.y(rack.end / pool), top + height);
            // An NVLink domain is named by a UUID.
            const name = rack.name.replace(/ .{12,}(.{12})$/, ' …$1');
            if (to - from >= 60)
                this.caption(name, left + width + 11, (from + to) / 2, -1, to - from - 6);
        }
    }
}
