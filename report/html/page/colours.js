// The colour scales. Each gets darker steadily, so it reads without colour vision and in grey.
/* exported LOOKS, shadeColour, figureColour, cssColour, inkOn */
'use strict';

const BLACK = [20, 20, 24];

// A look with a mark has no figure. Those marked `failed` are faults.
const LOOKS = {
    absent: {colour: [255, 255, 255], words: 'not measured in this test'},
    unjoined: {colour: [247, 247, 247], mark: '·', words: 'not joined, as the fabric allows'},
    usual: {words: 'usual'},
    better: {words: 'better'},
    mended: {colour: [43, 108, 176], mark: '+', words: 'failed before, works now'},
    unsupported: {colour: [168, 168, 172], mark: 'S', words: 'unsupported'},
    not_run: {colour: [168, 168, 172], mark: 'N', words: 'no result'},
    still_fails: {colour: [110, 110, 116], mark: '=', words: 'failed in both runs'},
    worse: {words: 'worse'},
    timeout: {colour: BLACK, mark: 'T', words: 'timeout', failed: true},
    unreachable: {colour: BLACK, mark: 'U', words: 'unreachable', failed: true},
    failed: {colour: BLACK, mark: 'F', words: 'failed', failed: true},
    corrupt: {colour: BLACK, mark: 'C', words: 'corrupt', failed: true},
};

// By the loss, which is the logarithm of a ratio.
const RAMPS = {
    usual: [[-0.03, [238, 242, 245]], [0, [224, 231, 236]], [0.03, [204, 213, 220]]],
    better: [[-0.7, [30, 90, 160]], [-0.1, [105, 165, 220]], [-0.02, [176, 211, 240]]],
    worse: [[0.015, [253, 226, 140]], [0.03, [251, 196, 84]], [0.05, [246, 150, 40]],
        [0.105, [226, 90, 40]], [0.29, [178, 34, 84]], [0.69, [106, 26, 122]]],
};

const FIGURES = [[0, [60, 40, 120]], [0.33, [44, 114, 142]], [0.67, [60, 180, 120]],
    [1, [245, 230, 80]]];

function along(stops, place) {
    const next = stops.findIndex(([at]) => at >= place);
    if (next <= 0)
        return stops[next ? stops.length - 1 : 0][1];
    const [[from, low], [to, high]] = stops.slice(next - 1);
    return low.map((part, i) => Math.round(part + (high[i] - part) * (place - from) / (to - from)));
}

function shadeColour({look, loss}) {
    return LOOKS[look].colour || along(RAMPS[look], loss);
}

// From 0 for the worst figure to 1 for the best.
function figureColour(share) {
    return along(FIGURES, share);
}

function cssColour(colour) {
    return `rgb(${colour})`;
}

function inkOn([red, green, blue]) {
    return 0.3 * red + 0.59 * green + 0.11 * blue < 135 ? '#fff' : '#16202a';
}
