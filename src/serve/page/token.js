// Trading the token for a cookie.

const TOKEN_PATIENCE_MS = 5000;
const LINK_TO_LOOP = /#loop-([0-9a-f]+)$/;

const sendToken = (token) => ask(`healthz?token=${encodeURIComponent(token)}`, TOKEN_PATIENCE_MS);

/** The service never sees what follows a `#` in a pasted token, but the page does. */
const tokenIn = (address) => address.replace(LINK_TO_LOOP, "").match(/^[^?#]*\?token=(.*)/)?.[1];

async function useTokenInAddress() {
  const [pasted, linked] = [tokenIn(location.href), location.href.match(LINK_TO_LOOP)?.[0] ?? ""];
  if (location.search) history.replaceState(null, "", location.origin + location.pathname + linked);
  if (!pasted || !/[#%]/.test(pasted)) return;
  // The browser has escaped these few.
  await sendToken(pasted.replace(/%(22|27|3C|3E|60)/g, decodeURIComponent));
}

function offerTokenForm(onAccepted) {
  const form = find("#token");
  form.onsubmit = async (event) => {
    event.preventDefault();
    write(find("output", form), "");
    const typed = form.token.value.trim();
    const answer = await sendToken((/https?:\/\//.test(typed) && tokenIn(typed)) || typed);
    if (answer?.ok) {
      form.reset();
      return onAccepted();
    }
    const isWrong = answer?.status === 401;
    write(find("output", form), isWrong ? "That is not the token." : "The service does not answer.");
  };
}
