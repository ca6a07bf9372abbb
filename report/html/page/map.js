// A heat map that answers the pointer and the keyboard.
/* global el, facts, figure, size, pathName, LOOKS, shadeColour, figureColour, cssColour, inkOn,
   Painter */
/* exported HeatMap */
'use strict';

const FEWEST_IN_VIEW = 8;
const HELP = 'Point at a cell, or use the arrow keys. + and − zoom, as do a double click and ' +
    'Ctrl with the wheel; drag to move; 0 shows all.';

function clamp(value, least, most) {
    return Math.max(least, Math.min(value, most));
}

class HeatMap {
    constructor(cells, blame) {
        this.cells = cells;
        const {cohorts, cohort_of: cohortOf, histogram, load} = cells.map;
        this.hasFigures = Boolean(cohorts && cohortOf && histogram);
        // Flows that compete are not judged one by one.
        this.byFigure = this.hasFigures && Boolean(load);
        this.shadeColours = cells.shadeList.map(shadeColour);
        this.canvas = el('canvas', {tabindex: 0, role: 'application',
            'aria-label': `Heat map of ${cells.map.name}. ${HELP}`, ...this.listeners()});
        this.painter = new Painter(this.canvas, cells, blame);
        this.painter.setView({row: 0, column: 0, rows: cells.rows, columns: cells.columns});
        this.cursorBox = el('div', {class: 'cursor', hidden: ''});
        this.legend = el('div', {class: 'legend'});
        this.caption = el('p', {class: 'small'});
        this.detail = el('div', {class: 'detail', 'aria-live': 'polite'},
            el('p', {class: 'small'}, HELP));
        this.node = el('div', {class: 'map'}, this.controls(),
            el('div', {class: 'plot'}, this.canvas, this.cursorBox));
    }

    controls() {
        const {rows, columns, map} = this.cells;
        const button = (text, name, click) => el('button', {'aria-label': name, click}, text);
        const change = event => {
            this.byFigure = event.target.checked;
            this.draw();
        };
        return el('div', {class: 'controls'},
            Math.max(rows, columns) > FEWEST_IN_VIEW && [
                button('+', 'Zoom in', () => this.zoom(2)),
                button('−', 'Zoom out', () => this.zoom(0.5)),
                button('All', 'Show all', () => this.zoom(0))],
            this.hasFigures && el('label', {},
                el('input', {type: 'checkbox', checked: this.byFigure ? '' : undefined, change}),
                `Colour by ${map.unit}`));
    }

    listeners() {
        return {
            pointerdown: event => {
                this.grip = this.placeOf(event);
                this.point(event);
            },
            pointermove: event => event.buttons && this.grip ? this.drag(event) : this.point(event),
            dblclick: () => this.zoom(2),
            wheel: event => {
                if (!event.ctrlKey)
                    return;
                event.preventDefault();
                this.zoom(event.deltaY < 0 ? 1.25 : 0.8);
            },
            keydown: event => this.press(event),
        };
    }

    // Null outside the plot.
    placeOf(event) {
        const {left, top, width, height, view} = this.painter;
        const box = this.canvas.getBoundingClientRect();
        const scale = this.painter.size.width / box.width;
        const across = ((event.clientX - box.left) * scale - left) / width;
        const down = ((event.clientY - box.top) * scale - top) / height;
        return across < 0 || across >= 1 || down < 0 || down >= 1 ? null : {
            row: view.row + Math.floor(down * view.rows),
            column: view.column + Math.floor(across * view.columns),
        };
    }

    point(event) {
        const place = this.placeOf(event);
        this.drawOnce();
        if (place)
            this.select(this.painter.pick(place));
    }

    drag(event) {
        const place = this.placeOf(event), {view} = this.painter;
        if (place && (place.row !== this.grip.row || place.column !== this.grip.column))
            this.look({...view, row: view.row + this.grip.row - place.row,
                column: view.column + this.grip.column - place.column});
    }

    press(event) {
        const moves = {ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1]};
        const zooms = {'+': 2, '=': 2, '-': 0.5, '0': 0};
        if (event.ctrlKey || event.metaKey || event.altKey ||
            !(event.key in moves || event.key in zooms))
            return;
        event.preventDefault();
        this.drawOnce();
        if (event.key in zooms)
            this.zoom(zooms[event.key]);
        else
            this.move(...moves[event.key].map(step => step * (event.shiftKey ? 8 : 1)));
    }

    move(down, across) {
        const {cells, painter} = this, {view, block} = painter;
        const from = this.tile === undefined ? view : cells.placeOf(this.tile);
        const row = clamp(from.row + down * block, 0, cells.rows - 1);
        const column = clamp(from.column + across * block, 0, cells.columns - 1);
        this.look({...view, row: clamp(view.row, row - view.rows + 1, row),
            column: clamp(view.column, column - view.columns + 1, column)});
        this.select(painter.pick({row, column}));
    }

    // The selected tile, or else the middle, keeps its place. A factor of 0 shows all.
    zoom(factor) {
        const {view} = this.painter, next = {};
        for (const [start, length] of [['row', 'rows'], ['column', 'columns']]) {
            const all = this.cells[length], share = this.isInView(this.tile) ?
                (this.cells.placeOf(this.tile)[start] + 0.5 - view[start]) / view[length] : 0.5;
            next[length] = clamp(Math.round(view[length] / factor),
                Math.min(all, FEWEST_IN_VIEW), all);
            next[start] = Math.round(view[start] + share * (view[length] - next[length]));
        }
        this.look(next);
    }

    look({row, column, rows, columns}) {
        this.painter.setView({rows, columns, row: clamp(row, 0, this.cells.rows - rows),
            column: clamp(column, 0, this.cells.columns - columns)});
        this.draw();
    }

    // Brings a tile close, and the map into the window.
    reveal(tile) {
        const {row, column} = this.cells.placeOf(tile);
        const rows = Math.min(this.cells.rows, 32), columns = Math.min(this.cells.columns, 32);
        this.look({rows, columns, row: row - (rows >> 1), column: column - (columns >> 1)});
        this.select(tile);
        this.node.scrollIntoView({block: 'center'});
        this.canvas.focus({preventScroll: true});
    }

    isInView(tile) {
        const {row, column} = this.cells.placeOf(tile), {view} = this.painter;
        return row >= view.row && row < view.row + view.rows && column >= view.column &&
            column < view.column + view.columns;
    }

    select(tile) {
        this.tile = tile;
        this.placeCursor();
        const cell = this.cells.figures.get(tile);
        this.detail.replaceChildren(
            el('h4', {}, cell ? this.cells.nameOf(cell) : this.cells.nameAt(tile)),
            facts(cell ? this.exactFacts(cell) : this.roughFacts(tile)));
    }

    exactFacts({value, uncertainty, reference, label, shade}) {
        const {cells} = this;
        const withUnit = amount => amount >= 0 && `${figure(amount)} ${cells.map.unit}`;
        return [
            ['Status', LOOKS[shade.look].mark && LOOKS[shade.look].words],
            ['Measured', value >= 0 &&
                withUnit(value) + (uncertainty >= 0 ? ` ± ${figure(uncertainty, 2)}` : '')],
            [cells.isChange ? 'Before' : 'Its like', withUnit(reference)],
            ['Difference', value >= 0 && reference > 0 && cells.relation(value / reference)],
            ['Path', pathName(label.transport, label.path)],
            ['Message', size(label.bytes)],
            ['Detail', label.detail],
        ];
    }

    roughFacts(tile) {
        const {cells} = this, {look, loss, saturated} = cells.shadeAt(tile);
        if (LOOKS[look].colour)
            return [['Status', LOOKS[look].words], ['Cause', LOOKS[look].failed && 'in cells.csv']];
        const cohort = cells.cohortAt(tile), value = cells.valueAt(tile);
        return [
            ['Measured', value >= 0 && !saturated && `about ${figure(value, 3)} ${cells.map.unit}`],
            ['Difference', `${saturated ? 'about or more than' : 'about'} ` +
                cells.relation(cells.ratioOf(loss))],
            ['Path', cohort && pathName(cohort.transport, cohort.path)],
            ['Detail', 'the exact figure is in cells.csv'],
        ];
    }

    placeCursor() {
        const {painter, cursorBox} = this, {row, column} = this.cells.placeOf(this.tile);
        cursorBox.hidden = !this.isInView(this.tile);
        const across = length => `${100 * length / painter.size.width}%`;
        const down = length => `${100 * length / painter.size.height}%`;
        Object.assign(cursorBox.style, {left: across(painter.x(column)), top: down(painter.y(row)),
            width: across(painter.tileWidth), height: down(painter.tileHeight)});
    }

    colourAt(tile) {
        const {cells} = this;
        if (!this.byFigure || LOOKS[cells.shadeAt(tile).look].colour)
            return this.shadeColours[cells.shades[tile]];
        const {logarithmic, from, to} = cells.map.histogram, value = cells.valueAt(tile);
        return this.colourAlong(((logarithmic ? Math.log10(value) : value) - from) / (to - from));
    }

    // The histogram's axis is the scale.
    colourAlong(share) {
        return figureColour(this.cells.isLatency ? 1 - share : share);
    }

    drawOnce() {
        if (!this.cells.shades)
            this.draw();
    }

    draw() {
        this.cells.unpack();
        this.painter.paint(tile => this.colourAt(tile));
        this.placeCursor();
        this.legend.replaceChildren(...this.legendItems());
        const together = this.painter.block * this.cells.pool;
        this.caption.textContent = together > 1 ?
            `Each spot shows the worst of up to ${together} × ${together} cells.` : '';
    }

    legendItems() {
        const {cells} = this, {looks, histogram, unit} = cells.map;
        const chip = (colour, text, kind = '') => el('span', {class: `chip ${kind}`,
            style: `background-color: ${cssColour(colour)}; color: ${inkOn(colour)}`}, text);
        const lossOf = share => cells.isLatency ? Math.log(1 + share) : -Math.log(1 - share);
        const ramp = (look, shares) => shares.map(share =>
            chip(shadeColour({look, loss: lossOf(share)}), `${Math.abs(100 * share)}%`));
        const figureChip = share => {
            const at = histogram.from + share * (histogram.to - histogram.from);
            return chip(this.colourAlong(share), figure(histogram.logarithmic ? 10 ** at : at, 3));
        };
        const scale = this.byFigure ? [[[0, 0.25, 0.5, 0.75, 1].map(figureChip), unit]] : [
            [ramp('usual', [0]), cells.isChange ? 'no clear change' : 'usual'],
            [ramp('worse', [0.03, 0.05, 0.1, 0.25, 0.5]), 'slower'],
            [ramp('better', [-0.05, -0.25]), 'faster']];
        const marks = Object.keys(looks).map(look => LOOKS[look]).filter(look => look.mark)
            .map(look => [chip(look.colour, look.mark), look.words]);
        if (this.painter.blockSize < 10 && cells.count(look => look.failed))
            marks.push([chip(LOOKS.failed.colour, '', 'hatched'), 'any failure, where small']);
        return [...scale, ...marks].map(([chips, words]) =>
            el('span', {}, el('span', {class: 'chips'}, chips), words));
    }
}
